#include "views/findings/byte_map_view.h"

#include "model/items/common/display_text.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace ckpt {
namespace {

constexpr int stripHeight = 20;

QColor bandColor(const QPalette& palette, bool isOdd)
{
    return blend(palette.color(QPalette::Base), seriesColor(0, palette), isOdd ? 0.5 : 0.75);
}

void paintDamage(QPainter& painter, const QRect& area, bool isMissing, const QPalette& palette)
{
    const QColor color = toneColor(Tone::Bad, palette);
    painter.fillRect(area, isMissing ? toneBackground(Tone::Bad, palette) : color);
    if (isMissing)
        painter.fillRect(area, QBrush(color, Qt::BDiagPattern));
}

} // namespace

ByteMapView::ByteMapView(ByteMapModel& model, QWidget* parent) : QWidget(parent), m_model(model)
{
    setAccessibleName(tr("Map of the file's bytes"));
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    connect(&model, &ByteMapModel::changed, this, [this] {
        if (!map())
            m_selected.reset();
        update();
    });
}

void ByteMapView::setSelected(std::optional<TensorId> tensor)
{
    m_selected = tensor;
    setAccessibleDescription(caption());
    update();
}

QSize ByteMapView::sizeHint() const
{
    return {400, fontMetrics().height() + stripHeight + 3 * spacing::normal + spacing::tight};
}

QRect ByteMapView::strip() const
{
    return {spacing::page, height() - stripHeight - spacing::wide, std::max(width() - 2 * spacing::page, 1),
            stripHeight};
}

QRect ByteMapView::areaOf(ByteMap::Stretch stretch) const
{
    constexpr int narrowest = 3; // One flipped byte must still show.
    const QRect whole = strip();
    const int left = std::min(qRound(stretch.begin * whole.width()), whole.width() - narrowest);
    return {whole.left() + left, whole.top(), std::max(qRound(stretch.end * whole.width()) - left, narrowest),
            stripHeight};
}

ByteMap::Stretch ByteMapView::stretchAt(int x) const
{
    const double pixel = 1.0 / strip().width();
    return {(x - strip().left()) * pixel, (x - strip().left() + 1) * pixel};
}

const ByteMap::Band* ByteMapView::selectedBand() const
{
    if (!map() || !m_selected)
        return nullptr;
    if (m_chosenBand < map()->bands().size() && map()->bands()[m_chosenBand].tensor == m_selected)
        return &map()->bands()[m_chosenBand];
    const std::optional<ByteMap::Stretch> stretch = map()->stretchOf(*m_selected);
    return stretch ? map()->bandIn(*stretch) : nullptr;
}

void ByteMapView::choose(const ByteMap::Band& band)
{
    m_chosenBand = &band - map()->bands().data();
    emit placeChosen(map()->checkpoint()->tensor(band.tensor).mainName);
}

QStringList ByteMapView::describe(const ByteMap::Band* band, ByteMap::Stretch around) const
{
    QStringList lines;
    if (band) {
        const Manifest& checkpoint = *map()->checkpoint();
        lines
            << displayName(checkpoint.pathOf(band->tensor))
            << tr("%1 from byte %2").arg(sizeText(band->extent.range.size), exactCountText(band->extent.range.offset));
        if (checkpoint.files().size() > 1)
            lines << tr("in %1").arg(displayName(checkpoint.shortNameOf(checkpoint.fileInfo(band->extent.file).path)));
    }
    if (const ByteMap::Damage* damage = map()->damageIn(around))
        lines << toQString(damage->message);
    return lines.isEmpty() ? QStringList(tr("Names, headers and other structure")) : lines;
}

/// With the focus it says what a tooltip would, since the keyboard cannot hover.
QString ByteMapView::caption() const
{
    const ByteMap::Band* band = hasFocus() ? selectedBand() : nullptr;
    if (!band)
        return tr("The file, from its first byte to its last");
    const double middle = (band->begin + band->end) / 2;
    return describe(band, {middle, middle}).join(u" · ");
}

bool ByteMapView::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QString text;
    if (const int x = help->x(); map() && strip().contains(help->pos()))
        text = plainToolTip(
            describe(map()->bandIn(stretchAt(x)), {stretchAt(x - 2).begin, stretchAt(x + 2).end}).join(u'\n'));
    QToolTip::showText(help->globalPos(), text, this);
    return true;
}

void ByteMapView::showEvent(QShowEvent* /*event*/)
{
    m_model.setActive(true);
}

void ByteMapView::hideEvent(QHideEvent* /*event*/)
{
    m_model.setActive(false);
}

void ByteMapView::mousePressEvent(QMouseEvent* event)
{
    const ByteMap::Band* band = map() ? map()->bandIn(stretchAt(event->pos().x())) : nullptr;
    if (band && strip().contains(event->pos()))
        choose(*band);
}

void ByteMapView::keyPressEvent(QKeyEvent* event)
{
    const std::span<const ByteMap::Band> bands = map() ? map()->bands() : std::span<const ByteMap::Band>();
    const std::ptrdiff_t current = selectedBand() ? selectedBand() - bands.data() : -1;
    const auto goTo = [&](std::ptrdiff_t place) {
        if (!bands.empty())
            choose(bands[std::clamp<std::ptrdiff_t>(place, 0, std::ssize(bands) - 1)]);
    };
    switch (event->key()) {
    case Qt::Key_Left: goTo(current - 1); break;
    case Qt::Key_Right: goTo(current + 1); break;
    case Qt::Key_Home: goTo(0); break;
    case Qt::Key_End: goTo(std::ssize(bands)); break;
    default: QWidget::keyPressEvent(event);
    }
}

void ByteMapView::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    const QRect whole = strip();
    painter.fillRect(rect(), palette().base());
    painter.fillRect(0, 0, width(), 1, borderColor(palette()));
    painter.fillRect(whole, borderColor(palette()));
    paintLegend(painter);
    if (!map())
        return;

    // By pixel and not by band, so that the cost does not grow with the number of tensors.
    for (int x = whole.left(); x <= whole.right(); ++x) {
        if (const ByteMap::Band* band = map()->bandIn(stretchAt(x)))
            painter.fillRect(x, whole.top(), 1, stripHeight,
                             bandColor(palette(), (band - map()->bands().data()) % 2 == 1));
    }
    for (const ByteMap::Damage& damage : map()->damage())
        paintDamage(painter, areaOf(damage), damage.isMissing, palette());
    if (const std::optional<ByteMap::Stretch> selected = m_selected ? map()->stretchOf(*m_selected) : std::nullopt)
        painter.fillRect(areaOf(*selected).adjusted(0, stripHeight + 2, 0, 5), palette().text());
}

void ByteMapView::paintLegend(QPainter& painter) const
{
    QRect line(spacing::page, spacing::normal + 1, width() - 2 * spacing::page, fontMetrics().height());
    painter.setPen(mutedColor(palette()));

    const auto swatchFor = [&](const QString& word) {
        QRect used;
        painter.drawText(line, Qt::AlignRight | Qt::AlignVCenter, word, &used);
        const QRect swatch(used.left() - 16, line.center().y() - 4, 10, 10);
        line.setRight(swatch.left() - spacing::page);
        return swatch;
    };
    paintDamage(painter, swatchFor(tr("missing")), true, palette());
    paintDamage(painter, swatchFor(tr("damaged")), false, palette());
    painter.fillRect(swatchFor(tr("structure")), borderColor(palette()));
    painter.fillRect(swatchFor(tr("tensors")), bandColor(palette(), false));

    if (hasFocus())
        painter.setPen(accentColor(palette()));
    painter.drawText(line, Qt::AlignVCenter, fontMetrics().elidedText(caption(), Qt::ElideRight, line.width()));
}

} // namespace ckpt
