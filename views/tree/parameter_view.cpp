#include "views/tree/parameter_view.h"

#include "views/theme/colors.h"
#include "views/tree/parameter_delegate.h"
#include "views/tree/parameter_header.h"

#include <QHelpEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include <algorithm>
#include <utility>

namespace ckpt {
namespace {

/// A file opens on as many whole levels as fit in this many rows.
constexpr int rowsAtFirst = 320;

/// Each open group costs QTreeView a persistent index, to be made again after every sort.
constexpr int rowsAtMost = 6000;

constexpr auto thisRowAlone = QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows;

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
    setSelectionMode(ExtendedSelection);
    setIndentation(13);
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
    setRootIsDecorated(!m_model.isFlat());
    if (m_model.isFiltered()) {
        expandGroups();
    } else if (m_model.outline()) {
        for (const RowId id : m_expanded)
            expand(m_model.indexOfRow(id));
    }

    // Leaving a filter shows what was found among its neighbours. A sort, though, is to be read from the top.
    const bool isNarrowed = m_model.isFiltered() || m_model.isFlat();
    const bool leavesFilter = std::exchange(m_wasFiltered, isNarrowed) && !isNarrowed;
    if (leavesFilter || m_revealIsPending) {
        showSelected();
    } else if (m_selected) {
        setAutoScroll(false);
        selectionModel()->setCurrentIndex(m_model.indexOfRow(*m_selected), thisRowAlone);
        setAutoScroll(true);
    }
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
                if (const QModelIndex child = m_model.index(row, 0, parent); opensAtFirst(child))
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

/// Repeated layers stay folded, and so does all but the weights.
bool ParameterView::opensAtFirst(const QModelIndex& index) const
{
    const Outline& outline = *m_model.outline();
    const OutlineRow& row = outline.row(ParameterModel::rowAt(index));
    const std::optional<TensorId> tensor = outline.tensorAt(ParameterModel::rowAt(index));
    const bool isPacked = tensor && outline.checkpoint().tensor(*tensor).packing;
    return m_model.hasChildren(index) && row.totals.tensors > 0 && !isPacked && row.repeats.empty() &&
           (row.section == Section::Weights || outline.parameters() == 0);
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

std::vector<RowId> ParameterView::selectedRows() const
{
    // `QItemSelectionModel::selectedRows` would look at every cell.
    std::vector<RowId> rows;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            rows.push_back(ParameterModel::rowAt(m_model.index(row, 0, range.parent())));
    }
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    return rows.size() > 1 || !m_selected ? rows : std::vector{*m_selected};
}

bool ParameterView::hasSeveralSelected() const
{
    const QItemSelection ranges = selectionModel()->selection();
    return ranges.size() > 1 || (ranges.size() == 1 && ranges.front().height() > 1);
}

void ParameterView::deselect()
{
    m_selected.reset();
    m_bookmark = {};
    m_revealIsPending = false;
    selectionModel()->clear();
    emit selectedRowChanged();
}

void ParameterView::selectionChanged(const QItemSelection& /*selected*/, const QItemSelection& /*deselected*/)
{
    viewport()->update();
    emit selectedRowChanged();
}

/// A view makes its first row the current one when it gets the focus, which would hide the overview.
void ParameterView::focusInEvent(QFocusEvent* event)
{
    QFocusEvent asByMouse(event->type(), currentIndex().isValid() ? event->reason() : Qt::MouseFocusReason);
    QTreeView::focusInEvent(&asByMouse);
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
    selectionModel()->setCurrentIndex(index, thisRowAlone);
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
    if (m_selected == ParameterModel::rowAt(index) || selectionModel()->isSelected(index))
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
