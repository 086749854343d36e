#pragma once

#include <QIcon>
#include <QWidget>

namespace ckpt {

/// Shows an icon. A QLabel would keep a pixmap, which is wrong after a change of theme or of screen.
class IconLabel : public QWidget {
    Q_OBJECT

public:
    explicit IconLabel(int side, const QIcon& icon = {}, QWidget* parent = nullptr);

    void setIcon(const QIcon& icon);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QIcon m_icon;
};

} // namespace ckpt
