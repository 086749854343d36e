#pragma once

#include <QLabel>

namespace ckpt {

/// One line of secondary text, which gives way when there is no room for it.
class ElidedLabel : public QLabel {
    Q_OBJECT

public:
    explicit ElidedLabel(QWidget* parent = nullptr);

    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
};

} // namespace ckpt
