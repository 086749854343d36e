#pragma once

#include <QWidget>

class QLabel;

namespace ckpt {

class IconLabel;

/// Stands in for a view that has nothing to show, and says why.
class StatePanel : public QWidget {
    Q_OBJECT

public:
    explicit StatePanel(QWidget* parent = nullptr);

    /// Both texts are plain.
    void setState(const QIcon& icon, const QString& title, const QString& detail = {});

    QString title() const;

private:
    IconLabel* m_icon;
    QLabel* m_title;
    QLabel* m_detail;
};

} // namespace ckpt
