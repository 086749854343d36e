#include "views/tree/parameter_view.h"

#include "views/theme/colors.h"
#include "views/tree/parameter_delegate.h"
#include "views/tree/parameter_header.h"

#include <QHelpEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include <utility>

namespace ckpt {
namespace {

/// A file opens on as many whole levels as fit in this many rows.
constexpr int rowsAtFirst = 320;

/// It opens on its first tensor, if that takes no scrolling.
constexpr int rowsSurelyInSight = 14;

/// Each open group costs QTreeView a persistent index, to be made again after every sort.
constexpr int rowsAtMost = 6000;

QModelIndex wideCellOf(const QModelIndex& row)
{
    const QModelIndex cell = row.siblingAtColumn(static_cast<int>(TreeColumn::Type));
    return cell.data(TreeRole::IsWide).toBool() ? cell : QModelIndex();
}

} // namespace

ParameterView::ParameterView(ParameterModel& model, QWidget* parent)
    : QTreeView(parent), m_model(model), m_header(new ParameterHeader)
{
    setAccessibleName(tr("Parameters"));
    setFrameShape(QFrame::NoFrame);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setIndentation(18);
    setHorizontalScrollMode(ScrollPerPixel);
    setItemDelegate(new ParameterDelegate(this));
    setHeader(m_header);
    setModel(&model);
    setSortingEnabled(true);
    m_header->restoreColumns();

    connect(&model, &QAbstractItemModel::modelAboutToBeReset, this, &ParameterView::placeBookmark);
    connect(m_header, &QHeaderView::sortIndicatorChanged, this, &QTreeView::scrollToTop);
    connect(&model, &QAbstractItemModel::modelReset, this, &ParameterView::restore);
    connect(&model, &ParameterModel::figuresChanged, this, [this] {
        m_header->setColumnShown(TreeColumn::Verified, m_model.hasVerification());
        viewport()->update();
    });
    connect(this, &QTreeView::expanded, this, [this](const QModelIndex& index) {
        if (!m_model.isFiltered())
            m_expanded.insert(ParameterModel::rowAt(index));
    });
    connect(this, &QTreeView::collapsed, this, [this](const QModelIndex& index) {
        if (!m_model.isFiltered())
            m_expanded.erase(ParameterModel::rowAt(index));
    });
    // A wide cell runs through every column to its right.
    connect(m_header, &QHeaderView::sectionResized, viewport(), qOverload<>(&QWidget::update));

    m_interestDebounce.setSingleShot(true);
    m_interestDebounce.setInterval(30);
    connect(&m_interestDebounce, &QTimer::timeout, this, &ParameterView::interestChanged);
    connect(verticalScrollBar(), &QScrollBar::valueChanged, &m_interestDebounce, qOverload<>(&QTimer::start));
    restore();
}

/// A reset leaves the layout pending, so opening groups here is cheap: the rows are laid out once, afterwards.
void ParameterView::restore()
{
    m_header->setColumnShown(TreeColumn::Verified, m_model.hasVerification());
    const bool isNewOutline = !m_model.outline() || m_outline.lock() != m_model.outline();
    if (isNewOutline)
        enterOutline();
    if (m_model.isFiltered()) {
        expandGroups();
    } else if (m_model.outline()) {
        for (const RowId id : m_expanded)
            expand(m_model.indexOfRow(id));
    }

    // Leaving a filter shows what was found among its neighbours. A sort, though, is to be read from the top.
    const bool leavesFilter = std::exchange(m_wasFiltered, m_model.isFiltered()) && !m_model.isFiltered();
    if (leavesFilter || m_revealIsPending) {
        showSelected();
    } else if (m_selected) {
        setAutoScroll(false);
        setCurrentIndex(m_model.indexOfRow(*m_selected));
        setAutoScroll(true);
    }
    if (isNewOutline)
        emit selectedRowChanged();
}

void ParameterView::enterOutline()
{
    const SharedOutline& outline = m_model.outline();
    m_outline = outline;
    m_selected.reset();
    m_revealIsPending = false;
    if (!outline)
        return;
    // A later save of the same model has the same rows, so after a reload the user is where they were.
    if (m_bookmark.rows == outline->rowIds().size() && outline->pathOf(m_bookmark.row) == m_bookmark.path) {
        m_selected = m_bookmark.row;
        m_revealIsPending = true;
        return;
    }
    m_expanded.clear();
    expandLevels();
    int rowsLeft = rowsSurelyInSight;
    m_selected = firstTensorBelow({}, rowsLeft);
}

void ParameterView::placeBookmark()
{
    if (m_selected)
        m_bookmark = {m_model.outline()->rowIds().size(), *m_selected, m_model.outline()->pathOf(*m_selected)};
}

void ParameterView::expandLevels()
{
    QModelIndexList level = {QModelIndex()};
    for (int rows = m_model.rowCount(); !level.isEmpty();) {
        QModelIndexList groups;
        for (const QModelIndex& parent : level) {
            for (int row = 0; row < std::min(m_model.rowCount(parent), rowsAtFirst); ++row) {
                const QModelIndex child = m_model.index(row, 0, parent);
                const RowId id = ParameterModel::rowAt(child);
                const std::optional<TensorId> tensor = m_model.outline()->tensorAt(id);
                const bool isPacked = tensor && m_model.outline()->checkpoint().tensor(*tensor).packing;
                if (m_model.hasChildren(child) && m_model.outline()->row(id).totals.tensors > 0 && !isPacked)
                    groups << child;
            }
        }
        // A tree of a few closed rows would say nothing, so its next level opens whatever the size.
        const bool isTooBare = rows < 6;
        for (const QModelIndex& group : groups)
            rows += m_model.rowCount(group);
        if (rows > rowsAtFirst && !isTooBare)
            return;
        for (const QModelIndex& group : groups)
            expand(group);
        level = groups;
    }
}

std::optional<RowId> ParameterView::firstTensorBelow(const QModelIndex& parent, int& rowsLeft) const
{
    for (int row = 0; row < m_model.rowCount(parent) && rowsLeft > 0; ++row) {
        --rowsLeft;
        const QModelIndex child = m_model.index(row, 0, parent);
        if (m_model.outline()->tensorAt(ParameterModel::rowAt(child)))
            return ParameterModel::rowAt(child);
        if (const std::optional<RowId> found = isExpanded(child) ? firstTensorBelow(child, rowsLeft) : std::nullopt)
            return found;
    }
    return std::nullopt;
}

void ParameterView::expandGroups()
{
    scheduleDelayedItemsLayout();
    int rowsLeft = rowsAtMost;
    expandInOrder({}, rowsLeft);
}

void ParameterView::expandInOrder(const QModelIndex& parent, int& rowsLeft)
{
    for (int row = 0; row < m_model.rowCount(parent) && rowsLeft > 0; ++row) {
        --rowsLeft;
        if (const QModelIndex child = m_model.index(row, 0, parent); m_model.hasChildren(child)) {
            expand(child);
            expandInOrder(child, rowsLeft);
        }
    }
}

void ParameterView::selectRow(RowId id)
{
    if (std::exchange(m_selected, id) != id)
        emit selectedRowChanged();
    showSelected();
    m_interestDebounce.start();
}

void ParameterView::showSelected()
{
    const QModelIndex index = m_selected ? m_model.indexOfRow(*m_selected) : QModelIndex();
    m_revealIsPending = m_selected && !index.isValid();
    if (!index.isValid())
        return;
    for (QModelIndex above = index.parent(); above.isValid(); above = above.parent())
        expand(above);
    if (const QRect row = visualRect(index); row.top() < 0 || row.bottom() >= viewport()->height())
        scrollTo(index, PositionAtCenter);
    setCurrentIndex(index);
}

void ParameterView::currentChanged(const QModelIndex& current, const QModelIndex& previous)
{
    QTreeView::currentChanged(current, previous);
    if (!current.isValid() || m_selected == ParameterModel::rowAt(current))
        return;
    m_selected = ParameterModel::rowAt(current);
    m_revealIsPending = false;
    emit selectedRowChanged();
    m_interestDebounce.start();
}

void ParameterView::resizeEvent(QResizeEvent* event)
{
    QTreeView::resizeEvent(event);
    // A panel that opens below must not cover the selected row.
    const QRect selected = visualRect(currentIndex());
    if (selected.bottom() >= event->size().height() && selected.top() < event->oldSize().height())
        scrollTo(currentIndex());
}

void ParameterView::updateGeometries()
{
    QTreeView::updateGeometries();
    m_interestDebounce.start();
}

std::vector<TensorId> ParameterView::tensorsOfInterest() const
{
    std::vector<TensorId> tensors;
    const auto add = [&](RowId id) {
        if (const std::optional<TensorId> tensor = m_model.outline()->tensorAt(id))
            tensors.push_back(*tensor);
    };
    if (m_selected)
        add(*m_selected);
    for (QModelIndex row = indexAt({1, 1}).siblingAtColumn(0);
         row.isValid() && visualRect(row).top() < viewport()->height(); row = indexBelow(row))
        add(ParameterModel::rowAt(row));
    return tensors;
}

void ParameterView::drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    QStyleOptionViewItem row = option;
    row.rect.setLeft(0);
    row.rect.setRight(viewport()->width());
    if (m_selected == ParameterModel::rowAt(index))
        painter->fillRect(row.rect, selectionColor(palette()));
    QTreeView::drawRow(painter, option, index);

    if (const QModelIndex cell = wideCellOf(index); cell.isValid()) {
        row.rect.setLeft(m_header->leftOfFigures());
        ParameterDelegate::paintText(*painter, row, cell);
    }
}

bool ParameterView::viewportEvent(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QTreeView::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const QModelIndex pointed = indexAt(help->pos());
    const QModelIndex wide =
        pointed.column() >= static_cast<int>(TreeColumn::Type) ? wideCellOf(pointed) : QModelIndex();
    QToolTip::showText(help->globalPos(), (wide.isValid() ? wide : pointed).data(Qt::ToolTipRole).toString(),
                       viewport(), visualRect(pointed));
    return true;
}

} // namespace ckpt
