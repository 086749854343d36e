#include "views/inspector/fact_views.h"

#include "model/items/common/display_text.h"
#include "views/parts/pieces.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QGridLayout>
#include <QLabel>
#include <QPainter>

namespace ckpt {
namespace {

int figureHeight()
{
    return QFontMetrics(smallFont()).height() + QFontMetrics(strongFont()).height() + spacing::normal;
}

} // namespace

FactList::FactList(QWidget* parent) : QScrollArea(parent)
{
    setAccessibleName(tr("Facts"));
    setFrameShape(NoFrame);
    setWidgetResizable(true);
    setBackgroundRole(QPalette::Base);
}

void FactList::setFacts(const Facts& facts)
{
    auto* sheet = new QWidget;
    auto* grid = new QGridLayout(sheet);
    grid->setContentsMargins(spacing::page, spacing::wide, spacing::page, spacing::wide);
    grid->setHorizontalSpacing(spacing::page);
    grid->setVerticalSpacing(spacing::normal);
    grid->setColumnStretch(1, 1);
    int row = 0;
    for (const Fact& fact : facts) {
        QLabel* text = paragraph(fact.text);
        text->setAccessibleName(fact.label);
        grid->addWidget(quietLabel(fact.label), row, 0, Qt::AlignTop);
        grid->addWidget(text, row++, 1);
    }
    grid->setRowStretch(row, 1);
    setWidget(sheet);
    useBaseBackground(*sheet);
}

FigureStrip::FigureStrip(int columns, QWidget* parent) : QWidget(parent), m_columns(columns)
{
    setAccessibleName(tr("Figures"));
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void FigureStrip::setFigures(Facts figures)
{
    m_figures = std::move(figures);
    QStringList lines;
    for (const Fact& figure : m_figures)
        lines.append(tr("%1: %2").arg(figure.label, figure.text));
    setAccessibleDescription(lines.join(u'\n'));
    setToolTip(plainToolTip(lines.join(u'\n')));
    updateGeometry();
    update();
}

QSize FigureStrip::sizeHint() const
{
    const int rows = (static_cast<int>(m_figures.size()) + m_columns - 1) / m_columns;
    return {m_columns * 90, rows * figureHeight() + spacing::wide};
}

void FigureStrip::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    const int step = (width() - spacing::page) / m_columns;
    for (int i = 0; i < m_figures.size(); ++i) {
        const Fact& figure = m_figures[i];
        const QRect cell(spacing::page + i % m_columns * step, spacing::normal + i / m_columns * figureHeight(),
                         step - spacing::normal, figureHeight() - spacing::normal);
        const auto write = [&](const QString& text, const QFont& font, const QColor& color, Qt::Alignment where) {
            painter.setFont(font);
            painter.setPen(color);
            painter.drawText(cell, static_cast<int>(where),
                             QFontMetrics(font).elidedText(text, Qt::ElideRight, cell.width()));
        };
        const bool isPlain = figure.tone == Tone::Neutral;
        write(figure.label, smallFont(), mutedColor(palette()), Qt::AlignTop);
        write(figure.text, isPlain ? font() : strongFont(),
              isPlain ? palette().color(QPalette::Text) : toneColor(figure.tone, palette()), Qt::AlignBottom);
    }
}

} // namespace ckpt
