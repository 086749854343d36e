#pragma once

#include <QWidget>

namespace ckpt {

/// The manual, which is built into the program, beside a list of its chapters.
class ManualPage : public QWidget {
    Q_OBJECT

public:
    explicit ManualPage(QWidget* parent = nullptr);
};

} // namespace ckpt
