#include "views/plots/plot.h"

#include "views/parts/prompts.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QApplication>
#include <QMenu>
#include <qcustomplot.h>

#include <ranges>
#include <utility>

namespace ckpt {
namespace {

/// Lets a function paint above the data, also in a saved picture.
class Overlay final : public QCPLayerable {
public:
    Overlay(QCustomPlot* canvas, std::function<void(QPainter&)> paint)
        : QCPLayerable(canvas, QStringLiteral("legend")), m_paint(std::move(paint))
    {
    }

private:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override
    {
        painter->setRenderHint(QPainter::Antialiasing);
    }
    void draw(QCPPainter* painter) override { m_paint(*painter); }

    std::function<void(QPainter&)> m_paint;
};

class IntegerTicker final : public QCPAxisTicker {
public:
    IntegerTicker(const QCPAxis& axis, std::function<QString(qint64)> label, int spacing, qint64 unit)
        : m_axis(axis), m_label(std::move(label)), m_spacing(spacing), m_unit(static_cast<double>(unit))
    {
    }

private:
    double getTickStep(const QCPRange& range) override
    {
        const QSize room = m_axis.parentPlot()->viewport().size();
        const int pixels = m_axis.orientation() == Qt::Horizontal ? room.width() : room.height();
        const double least = std::max(range.size() / m_unit * m_spacing / std::max(pixels - m_spacing / 2, 1), 1.0);
        const double decade = std::pow(10.0, std::floor(std::log10(least)));
        for (const double multiple : {1, 2, 5}) {
            if (multiple * decade >= least)
                return multiple * decade * m_unit;
        }
        return 10 * decade * m_unit;
    }

    int getSubTickCount(double /*tickStep*/) override { return 0; }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override
    {
        return m_label(std::llround(tick));
    }

    const QCPAxis& m_axis;
    std::function<QString(qint64)> m_label;
    int m_spacing;
    double m_unit;
};

} // namespace

Plot::Plot(QWidget* parent)
    : QWidget(parent), m_canvas(new QCustomPlot(this)), m_viewport(*m_canvas, [this] {
          redraw();
          emit viewChanged();
      })
{
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    m_canvas->setAttribute(Qt::WA_TransparentForMouseEvents);
    m_canvas->setFocusPolicy(Qt::NoFocus);
    m_canvas->setLocale(QLocale::c());
    m_canvas->setPlottingHint(QCP::phCacheLabels, false); // Cached labels lose the font's hinting and smoothing.
    m_canvas->xAxis->grid()->setVisible(false);
    new Overlay(m_canvas, [this](QPainter& painter) {
        painter.save();
        painter.setClipRect(dataRect());
        paintOver(painter);
        painter.restore();
        paintHeading(painter);
        paintMessage(painter);
    });
    applyTheme();
}

void Plot::setMessage(const QString& message)
{
    m_message = message;
    setAccessibleDescription(message);
    redraw();
}

void Plot::setTitle(const QString& title)
{
    m_title = title;
    fitHeading();
}

void Plot::setLegend(const QList<std::pair<QString, QColor>>& entries)
{
    m_legend = entries;
    fitHeading();
}

void Plot::setLeftMargin(int pixels)
{
    m_leftMargin = pixels;
    fitHeading();
}

void Plot::fitHeading()
{
    const int heading = m_title.isEmpty() && m_legend.isEmpty() ? 0 : QFontMetrics(smallFont()).height();
    m_canvas->axisRect()->setMinimumMargins(
        {std::max(m_leftMargin, spacing::normal), spacing::wide + heading, spacing::page, spacing::normal});
    redraw();
}

QRect Plot::dataRect() const
{
    return m_canvas->axisRect()->rect();
}

void Plot::redraw()
{
    m_canvas->replot(QCustomPlot::rpQueuedReplot);
}

void Plot::setBounds(Qt::Orientation orientation, Interval bounds, double narrowest)
{
    m_viewport.setBounds(orientation, bounds, narrowest);
    redraw();
}

void Plot::setIntegerTicks(Qt::Orientation orientation, std::function<QString(qint64)> label, int spacing, qint64 unit)
{
    QCPAxis& axis = m_viewport.axisAlong(orientation);
    axis.setTicker(QSharedPointer<IntegerTicker>::create(axis, std::move(label), spacing, unit));
}

void Plot::setLogarithmic(bool isLogarithmic)
{
    QCPAxis& axis = *m_canvas->yAxis;
    axis.setScaleType(isLogarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    axis.setTicker(QSharedPointer<QCPAxisTicker>(isLogarithmic ? new QCPAxisTickerLog : new QCPAxisTicker));
    axis.ticker()->setTickCount(4);
    axis.setNumberPrecision(4);
}

void Plot::styleAxis(QCPAxis& axis) const
{
    const QPen line(borderColor(palette()));
    axis.setBasePen(line);
    axis.setTickPen(line);
    axis.setTickLength(0, 3);
    axis.setSubTicks(false);
    axis.setTickLabelPadding(spacing::tight);
    axis.setTickLabelFont(smallFont());
    axis.setTickLabelColor(mutedColor(palette()));
    axis.setLabelFont(smallFont());
    axis.setLabelColor(mutedColor(palette()));
    axis.setPadding(spacing::tight);
    axis.setNumberFormat(QStringLiteral("g"));
    axis.grid()->setPen(gridColor(palette()));
    axis.grid()->setZeroLinePen(Qt::NoPen);
}

void Plot::applyTheme()
{
    m_canvas->setBackground(palette().base());
    styleAxis(*m_canvas->xAxis);
    styleAxis(*m_canvas->yAxis);
    fitHeading();
}

void Plot::paintHeading(QPainter& painter) const
{
    const QFontMetrics metrics(smallFont());
    QRect line(dataRect().left(), spacing::tight + 2, dataRect().width(), metrics.height());
    painter.setFont(smallFont());
    for (const auto& [label, color] : std::views::reverse(m_legend)) {
        constexpr int swatch = 8;
        painter.setPen(mutedColor(palette()));
        painter.drawText(line, Qt::AlignRight | Qt::AlignVCenter, label);
        line.setRight(line.right() - metrics.horizontalAdvance(label) - spacing::tight - swatch);
        painter.fillRect(line.right(), line.center().y() - swatch / 2 + 1, swatch, swatch, color);
        line.setRight(line.right() - spacing::wide);
    }
    painter.setPen(hasFocus() ? accentColor(palette()) : palette().color(QPalette::Text));
    painter.drawText(line, Qt::AlignLeft | Qt::AlignVCenter,
                     metrics.elidedText(m_title, Qt::ElideMiddle, line.width()));
}

void Plot::paintMessage(QPainter& painter) const
{
    if (m_message.isEmpty())
        return;
    constexpr int flags = Qt::AlignCenter | Qt::TextWordWrap;
    const QMargins padding(spacing::wide, spacing::normal, spacing::wide, spacing::normal);
    painter.setFont(font());
    const QRect text = painter.boundingRect(dataRect().marginsRemoved(padding), flags, m_message);
    painter.setPen(Qt::NoPen);
    painter.setBrush(palette().base());
    painter.drawRoundedRect(text.marginsAdded(padding), spacing::tight, spacing::tight);
    painter.setPen(mutedColor(palette()));
    painter.drawText(text, flags, m_message);
}

bool Plot::save(const QString& path)
{
    constexpr double sharpness = 2;
    if (!path.endsWith(u".pdf", Qt::CaseInsensitive))
        return m_canvas->savePng(path, 0, 0, sharpness);
    return m_canvas->savePdf(path, 0, 0, QCP::epNoCosmetic, QGuiApplication::applicationDisplayName(), m_title);
}

void Plot::saveAs()
{
    askWhereToSave(this, tr("Save the plot"), tr("plot"), {tr("PNG image (*.png)"), tr("PDF document (*.pdf)")},
                   [this](const QString& path) {
                       if (!save(path))
                           inform(this, tr("The plot was not saved"), tr("Cannot write %1.").arg(path));
                   });
}

bool Plot::event(QEvent* event)
{
    switch (event->type()) {
    case QEvent::PaletteChange:
        applyTheme();
        restyle();
        break;
    case QEvent::Show:
        // The library reads the scale of the screen once, before the widget is on one.
        m_canvas->setBufferDevicePixelRatio(devicePixelRatioF());
        redraw();
        break;
    case QEvent::FocusIn:
    case QEvent::FocusOut: redraw(); break;
    case QEvent::Leave: hover(std::nullopt); break;
    default: break;
    }
    return QWidget::event(event);
}

void Plot::resizeEvent(QResizeEvent* event)
{
    m_canvas->resize(event->size());
}

void Plot::wheelEvent(QWheelEvent* event)
{
    constexpr double perNotch = 0.7;
    const double notches = (event->angleDelta().x() + event->angleDelta().y()) / 120.0;
    Qt::Orientations axes;
    axes.setFlag(Qt::Horizontal, !event->modifiers().testFlag(Qt::ControlModifier));
    axes.setFlag(Qt::Vertical, !event->modifiers().testFlag(Qt::ShiftModifier));
    m_viewport.zoom(std::pow(perNotch, notches), event->position(), axes);
}

void Plot::mousePressEvent(QMouseEvent* event)
{
    m_lastPixel = event->position();
    m_isDragging = false;
}

void Plot::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF pixel = event->position();
    if (!event->buttons().testFlag(Qt::LeftButton)) {
        hover(dataRect().contains(pixel.toPoint()) ? std::optional(m_viewport.pointAt(pixel)) : std::nullopt);
    } else if (m_isDragging || (pixel - m_lastPixel).manhattanLength() >= QApplication::startDragDistance()) {
        m_isDragging = true;
        m_viewport.pan(pixel - std::exchange(m_lastPixel, pixel));
    }
}

void Plot::mouseReleaseEvent(QMouseEvent* event)
{
    if (event->button() == Qt::LeftButton && !m_isDragging && dataRect().contains(event->position().toPoint()))
        click(m_viewport.pointAt(event->position()));
}

void Plot::mouseDoubleClickEvent(QMouseEvent* /*event*/)
{
    m_isDragging = true; // Its release is not one more click.
    resetZoom();
}

void Plot::keyPressEvent(QKeyEvent* event)
{
    const QRectF area = dataRect();
    switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: m_viewport.zoom(0.5, area.center()); break;
    case Qt::Key_Minus: m_viewport.zoom(2, area.center()); break;
    case Qt::Key_0: resetZoom(); break;
    case Qt::Key_Left: m_viewport.pan({area.width() / 5, 0}); break;
    case Qt::Key_Right: m_viewport.pan({-area.width() / 5, 0}); break;
    case Qt::Key_Up: m_viewport.pan({0, area.height() / 5}); break;
    case Qt::Key_Down: m_viewport.pan({0, -area.height() / 5}); break;
    default: QWidget::keyPressEvent(event);
    }
}

void Plot::contextMenuEvent(QContextMenuEvent* event)
{
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    menu->addAction(tr("Reset the &zoom"), this, &Plot::resetZoom);
    menu->addAction(tr("&Save the plot…"), this, &Plot::saveAs);
    menu->popup(event->globalPos());
}

} // namespace ckpt
