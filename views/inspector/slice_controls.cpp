#include "views/inspector/slice_controls.h"

#include "model/items/common/display_text.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QSlider>

namespace ckpt {
namespace {

constexpr std::uint64_t largestFilter = 16;

int sliderPlace(std::uint64_t index)
{
    return static_cast<int>(std::min<std::uint64_t>(index, INT_MAX));
}

} // namespace

SliceControls::SliceControls(QWidget* parent)
    : QWidget(parent),
      m_rows(new QComboBox),
      m_columns(new QComboBox),
      m_tiles(new QCheckBox(tr("Tiles"))),
      m_grid(new QGridLayout)
{
    m_rows->setObjectName("rowAxis");
    m_columns->setObjectName("columnAxis");
    m_tiles->setObjectName("tiles");
    m_tiles->setToolTip(tr("Show every filter of a convolution at once, as a grid of tiles"));

    auto* axes = new QHBoxLayout;
    for (const auto& [name, list] : {std::pair(tr("Rows"), m_rows), std::pair(tr("Columns"), m_columns)}) {
        list->setAccessibleName(name);
        list->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        list->setMinimumContentsLength(3);
        axes->addWidget(quietLabel(name));
        axes->addWidget(list, 1);
    }
    axes->addWidget(m_tiles);
    m_grid->setColumnStretch(1, 1);
    m_grid->setVerticalSpacing(spacing::tight);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({spacing::page, spacing::tight, spacing::page, spacing::normal});
    column->setSpacing(spacing::normal);
    column->addLayout(axes);
    column->addLayout(m_grid);

    connect(m_rows, &QComboBox::activated, this,
            [this](int axis) { chooseAxis(m_plane.rowAxes, m_plane.columnAxes, axis); });
    connect(m_columns, &QComboBox::activated, this,
            [this](int axis) { chooseAxis(m_plane.columnAxes, m_plane.rowAxes, axis); });
    connect(m_tiles, &QCheckBox::clicked, this, [this] {
        refresh();
        emit changed();
    });
}

void SliceControls::addSlider()
{
    const std::size_t axis = m_sliders.size();
    const Slider row = m_sliders.emplace_back(Slider{quietLabel(), new QSlider(Qt::Horizontal), new QLabel});
    row.slider->setObjectName(QStringLiteral("slider%1").arg(axis));
    row.place->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_grid->addWidget(row.name, static_cast<int>(axis), 0);
    m_grid->addWidget(row.slider, static_cast<int>(axis), 1);
    m_grid->addWidget(row.place, static_cast<int>(axis), 2);
    connect(row.slider, &QSlider::valueChanged, this, [this, axis](int place) {
        m_plane.index[axis] = place;
        refresh();
        emit changed();
    });
}

void SliceControls::setShape(const Shape& shape, const Conventions& conventions)
{
    m_plane = Plane::of(shape, conventions.axisOrder);
    m_firstIndex = conventions.firstIndex;
    m_tiles->setChecked(shape.size() >= 4 && m_plane.rows() <= largestFilter && m_plane.columns() <= largestFilter);
    for (QComboBox* list : {m_rows, m_columns}) {
        list->clear();
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
            list->addItem(tr("Axis %1 (%2)").arg(axis + m_firstIndex).arg(exactCountText(shape[axis])));
    }
    while (m_sliders.size() < shape.size())
        addSlider();
    refresh();
}

void SliceControls::allowTiles(bool isAllowed)
{
    m_allowsTiles = isAllowed;
    refresh();
}

Plane SliceControls::planeWithTiles() const
{
    return m_tiles->isChecked() ? m_plane.tiled() : m_plane;
}

void SliceControls::moveTo(const Shape& element)
{
    const Plane before = m_plane;
    for (std::size_t axis = 0; axis < element.size(); ++axis) {
        if (!m_plane.shows(axis))
            m_plane.index[axis] = element[axis];
    }
    refresh();
    if (m_plane != before)
        emit changed();
}

void SliceControls::chooseAxis(std::vector<std::size_t>& mine, std::vector<std::size_t>& other, int axis)
{
    if (std::cmp_equal(other.front(), axis))
        other = mine;
    mine = {static_cast<std::size_t>(axis)};
    refresh();
    emit changed();
}

void SliceControls::refresh()
{
    if (hasChoices()) {
        m_rows->setCurrentIndex(static_cast<int>(m_plane.rowAxes.front()));
        m_columns->setCurrentIndex(static_cast<int>(m_plane.columnAxes.front()));
    }
    m_tiles->setVisible(m_allowsTiles && m_plane.tiled() != m_plane);

    const Plane shown = m_allowsTiles ? planeWithTiles() : m_plane;
    for (std::size_t axis = 0; axis < m_sliders.size(); ++axis) {
        const Slider& row = m_sliders[axis];
        const bool isFree = axis < shown.shape.size() && shown.shape[axis] > 1 && !shown.shows(axis);
        for (QWidget* widget : std::initializer_list<QWidget*>{row.name, row.slider, row.place})
            widget->setVisible(isFree);
        if (!isFree)
            continue;
        const QSignalBlocker blocker(row.slider);
        row.name->setText(tr("Axis %1").arg(axis + m_firstIndex));
        row.slider->setAccessibleName(row.name->text());
        row.slider->setRange(0, sliderPlace(shown.shape[axis] - 1));
        row.slider->setValue(sliderPlace(shown.index[axis]));
        row.place->setText(QString::number(shown.index[axis] + m_firstIndex));
        row.place->setMinimumWidth(fontMetrics().horizontalAdvance(QString::number(shown.shape[axis])));
    }
}

} // namespace ckpt
