#pragma once

#include <QStringList>

#include <functional>

class QWidget;

namespace ckpt {

/// Asks for a new file, and returns at once. Each filter has the form "Words (*.ext)", and a name that is typed without
/// an extension gets that of the chosen filter.
void askWhereToSave(QWidget* parent, const QString& title, const QString& name, const QStringList& filters,
                    std::function<void(const QString& path)> chosen);

} // namespace ckpt
