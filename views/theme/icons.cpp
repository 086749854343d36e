#include "views/theme/icons.h"

#include "views/theme/colors.h"

#include <QGuiApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPainterPath>

#include <functional>

namespace ckpt {
namespace {

/// Everything is drawn on a square of this side, and scaled.
constexpr double grid = 16;

QPainterPath pathOf(std::initializer_list<QList<QPointF>> strokes)
{
    QPainterPath path;
    for (const QList<QPointF>& stroke : strokes)
        path.addPolygon(stroke);
    return path;
}

QPainterPath withBox(QPainterPath path, const QRectF& box, double radius)
{
    path.addRoundedRect(box, radius, radius);
    return path;
}

QPainterPath chipPath()
{
    QPainterPath path = withBox(withBox({}, {3.5, 3.5, 9, 9}, 1.5), {6.5, 6.5, 3, 3}, 0.3);
    for (const double at : {6.5, 9.5})
        path.addPath(pathOf(
            {{{at, 1.5}, {at, 3.5}}, {{at, 12.5}, {at, 14.5}}, {{1.5, at}, {3.5, at}}, {{12.5, at}, {14.5, at}}}));
    return path;
}

QPainterPath reloadPath()
{
    const QRectF circle(2.5, 2.5, 11, 11);
    QPainterPath path = pathOf({{{13.5, 2.5}, {13.3, 6}, {9.8, 5.8}}});
    path.arcMoveTo(circle, 25);
    path.arcTo(circle, 25, 310);
    return path;
}

QPainterPath eyePath()
{
    QPainterPath path({1.5, 8});
    path.cubicTo({4.5, 2}, {11.5, 2}, {14.5, 8});
    path.cubicTo({11.5, 14}, {4.5, 14}, {1.5, 8});
    return withBox(path, {6, 6, 4, 4}, 2);
}

QPainterPath pathOf(Glyph glyph)
{
    switch (glyph) {
    case Glyph::File:
        return pathOf({{{9.5, 1.5}, {3.5, 1.5}, {3.5, 14.5}, {12.5, 14.5}, {12.5, 4.5}, {9.5, 1.5}},
                       {{8.5, 2}, {8.5, 5.5}, {12, 5.5}}});
    case Glyph::Folder:
        return pathOf({{{1.5, 2.5}, {6, 2.5}, {7.5, 4.5}, {14.5, 4.5}, {14.5, 13.5}, {1.5, 13.5}, {1.5, 2.5}},
                       {{1.5, 7.5}, {14.5, 7.5}}});
    case Glyph::Compare: return withBox(withBox({}, {1.5, 1.5, 9, 9}, 2), {5.5, 5.5, 9, 9}, 2);
    case Glyph::Export:
        return pathOf(
            {{{2.5, 10}, {2.5, 13.5}, {13.5, 13.5}, {13.5, 10}}, {{8, 2}, {8, 10}}, {{5, 7}, {8, 10}, {11, 7}}});
    case Glyph::Chip: return chipPath();
    case Glyph::Search: return withBox(pathOf({{{10.4, 10.4}, {14, 14}}}), {2.5, 2.5, 9, 9}, 4.5);
    case Glyph::Copy: return withBox(pathOf({{{2.5, 10.5}, {2.5, 2.5}, {10.5, 2.5}}}), {5.5, 5.5, 8, 8}, 1.5);
    case Glyph::Reload: return reloadPath();
    case Glyph::Close: return pathOf({{{4.5, 4.5}, {11.5, 11.5}}, {{11.5, 4.5}, {4.5, 11.5}}});
    case Glyph::Check: return pathOf({{{3.5, 8.5}, {6.5, 11.5}, {12.5, 4.5}}});
    case Glyph::Up: return pathOf({{{4.5, 10}, {8, 6.5}, {11.5, 10}}});
    case Glyph::Down: return pathOf({{{4.5, 6.5}, {8, 10}, {11.5, 6.5}}});
    case Glyph::Right: return pathOf({{{6.5, 4.5}, {10, 8}, {6.5, 11.5}}});
    case Glyph::Link: return withBox(withBox({}, {1, 5.5, 8.5, 5}, 2.5), {6.5, 5.5, 8.5, 5}, 2.5);
    case Glyph::Chart:
        return pathOf(
            {{{2.5, 13.5}, {2.5, 10}}, {{6.5, 13.5}, {6.5, 2.5}}, {{10.5, 13.5}, {10.5, 5.5}}, {{14, 13.5}, {14, 11}}});
    case Glyph::Eye: break;
    }
    return eyePath();
}

void enterGrid(QPainter& painter, const QRectF& area)
{
    const double scale = std::min(area.width(), area.height()) / grid;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(area.center());
    painter.scale(scale, scale);
    painter.translate(-grid / 2, -grid / 2);
}

QPen roundPen(const QColor& color, double width)
{
    return {color, width, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin};
}

QPainterPath markOf(Tone tone)
{
    switch (tone) {
    case Tone::Good: return pathOf({{{5.1, 8.3}, {7.1, 10.3}, {10.9, 5.9}}});
    case Tone::Info: return pathOf({{{8, 4.9}, {8, 5}}, {{8, 7.7}, {8, 11.2}}});
    case Tone::Warning: return pathOf({{{8, 5.9}, {8, 9}}, {{8, 11.5}, {8, 11.6}}});
    case Tone::Bad: return pathOf({{{5.7, 5.7}, {10.3, 10.3}}, {{10.3, 5.7}, {5.7, 10.3}}});
    case Tone::Neutral: break;
    }
    return pathOf({{{5.3, 8}, {10.7, 8}}});
}

void paintBadge(QPainter& painter, const QRectF& area, Tone tone)
{
    const QPalette palette = QGuiApplication::palette();
    const QColor color = toneColor(tone, palette);
    painter.save();
    enterGrid(painter, area);
    painter.setPen(roundPen(color, 2));
    painter.setBrush(color);
    if (tone == Tone::Warning)
        painter.drawPolygon(QList<QPointF>{{8, 2.4}, {14.2, 13.2}, {1.8, 13.2}});
    else
        painter.drawEllipse(QRectF(2, 2, 12, 12));
    painter.strokePath(markOf(tone), roundPen(palette.color(QPalette::Base), 1.6));
    painter.restore();
}

void paintLogo(QPainter& painter, const QRectF& area, QIcon::Mode /*mode*/)
{
    painter.save();
    enterGrid(painter, area);
    painter.setPen(Qt::NoPen);
    painter.setBrush(QColor(0x2563D4));
    painter.drawRoundedRect(QRectF(0.5, 0.5, 15, 15), 3.5, 3.5);
    painter.strokePath(pathOf({{{4, 12}, {4, 10}}, {{6.67, 12}, {6.67, 4}}, {{9.33, 12}, {9.33, 6.5}}}),
                       roundPen(Qt::white, 1.7));
    painter.strokePath(pathOf({{{12, 12}, {12, 10.5}}}), roundPen(0xFFC857, 1.7));
    painter.restore();
}

class PaintedIcon : public QIconEngine {
public:
    using Painting = std::function<void(QPainter&, const QRectF&, QIcon::Mode)>;

    explicit PaintedIcon(Painting painting) : m_painting(std::move(painting)) {}

    QIconEngine* clone() const override { return new PaintedIcon(m_painting); }

    void paint(QPainter* painter, const QRect& area, QIcon::Mode mode, QIcon::State /*state*/) override
    {
        m_painting(*painter, area, mode);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override
    {
        QPixmap pixmap(size);
        pixmap.fill(Qt::transparent);
        QPainter painter(&pixmap);
        m_painting(painter, pixmap.rect(), mode);
        return pixmap;
    }

private:
    Painting m_painting;
};

} // namespace

void paintGlyph(QPainter& painter, const QRectF& area, Glyph glyph, const QColor& color)
{
    painter.save();
    enterGrid(painter, area);
    painter.strokePath(pathOf(glyph), roundPen(color, 1.25));
    painter.restore();
}

QIcon applicationIcon()
{
    return QIcon(new PaintedIcon(paintLogo));
}

QIcon iconOf(Glyph glyph)
{
    return QIcon(new PaintedIcon([glyph](QPainter& painter, const QRectF& area, QIcon::Mode mode) {
        const QPalette::ColorGroup group = mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active;
        paintGlyph(painter, area, glyph, QGuiApplication::palette().color(group, QPalette::Text));
    }));
}

QIcon iconOf(Tone tone)
{
    return QIcon(new PaintedIcon(
        [tone](QPainter& painter, const QRectF& area, QIcon::Mode) { paintBadge(painter, area, tone); }));
}

} // namespace ckpt
