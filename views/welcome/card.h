#pragma once

#include <QAbstractButton>

namespace ckpt {

/// A button with an icon, a title and a line or two about it.
class Card : public QAbstractButton {
    Q_OBJECT

public:
    enum class Variant {
        Tile, ///< Framed, with the detail wrapped below the title.
        Line, ///< Bare, with the detail beside the title.
    };

    Card(Variant variant, const QIcon& icon, const QString& title, const QString& detail, QWidget* parent = nullptr);

    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void paintTile(QPainter& painter) const;
    void paintLine(QPainter& painter) const;

    Variant m_variant;
    QString m_title;
    QString m_detail;
};

} // namespace ckpt
