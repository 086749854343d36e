#include "views/comparison/change_pane.h"

#include "model/items/common/display_text.h"
#include "model/items/comparison/pair_facts.h"
#include "views/comparison/change_delegate.h"
#include "views/parts/make_action.h"
#include "views/parts/pieces.h"
#include "views/parts/state_panel.h"
#include "views/theme/colors.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QPushButton>
#include <QStackedLayout>
#include <QTreeView>

#include <utility>

namespace ckpt {
namespace {

/// Each open group costs QTreeView a persistent index, to be made again after every sort.
constexpr std::size_t mostOpenRows = 3000;

class ChangeView final : public QTreeView {
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        if (index.siblingAtColumn(0) == currentIndex().siblingAtColumn(0))
            painter->fillRect(0, option.rect.top(), viewport()->width(), option.rect.height(),
                              selectionColor(palette()));
        QTreeView::drawRow(painter, option, index);
    }
};

} // namespace

ChangePane::ChangePane(QWidget* parent)
    : QWidget(parent),
      m_model(new ComparisonModel(this)),
      m_view(new ChangeView),
      m_filter(new QLineEdit),
      m_kindButton(new QPushButton),
      m_kindMenu(new QMenu(tr("Show &only"), this)),
      m_stack(new QStackedLayout)
{
    setUpView();
    makeActions();
    layOut();
    applyFilter();
    connect(m_filter, &QLineEdit::textChanged, this, &ChangePane::applyFilter);
    connect(m_model, &QAbstractItemModel::modelReset, this, &ChangePane::restore);
    connect(m_view->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &ChangePane::follow);
}

void ChangePane::setUpView()
{
    m_view->setObjectName("changes");
    m_view->setAccessibleName(tr("Changes"));
    m_view->setFrameShape(QFrame::NoFrame);
    m_view->setUniformRowHeights(true);
    m_view->setAllColumnsShowFocus(true);
    m_view->setIndentation(16);
    m_view->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_view->setItemDelegate(new ChangeDelegate(this));
    m_view->setModel(m_model);
    m_view->header()->setSortIndicator(0, Qt::AscendingOrder);
    m_view->setSortingEnabled(true);
    forwardFocus(*this, *m_view);

    constexpr std::array digitsWide = {22, 16, 16, 10, 8};
    for (std::size_t column = 0; column < digitsWide.size(); ++column)
        m_view->setColumnWidth(static_cast<int>(column), digitsWide.at(column) * fontMetrics().horizontalAdvance(u'0'));
}

void ChangePane::makeActions()
{
    m_next = addPageAction(this, "nextDifference", tr("Next &difference"), tr("F8"), [this] { step(1); });
    m_previous =
        addPageAction(this, "previousDifference", tr("Previous di&fference"), tr("Shift+F8"), [this] { step(-1); });
    m_next->setIcon(iconOf(Glyph::Down));
    m_previous->setIcon(iconOf(Glyph::Up));

    for (const Change change : allChanges) {
        QAction* kind = m_kinds.emplace_back(m_kindMenu->addAction(wordFor(change), this, &ChangePane::applyFilter));
        kind->setObjectName(toQString(nameOf(change)));
        kind->setCheckable(true);
    }
    m_kindMenu->addSeparator();
    m_kindMenu->addAction(tr("All &differences"), this, [this] { checkKinds(true); });
    m_kindMenu->addAction(tr("&Everything"), this, [this] { checkKinds(false); });

    QAction* ranked = makeAction(this, "rank", tr("&Rank by size of change"), tr("Ctrl+K"));
    ranked->setCheckable(true);
    connect(ranked, &QAction::triggered, this, [this](bool isRanked) {
        m_view->sortByColumn(static_cast<int>(isRanked ? ChangeColumn::Relative : ChangeColumn::Name),
                             isRanked ? Qt::DescendingOrder : Qt::AscendingOrder);
    });
    connect(m_view->header(), &QHeaderView::sortIndicatorChanged, ranked,
            [ranked](int column) { ranked->setChecked(column == static_cast<int>(ChangeColumn::Relative)); });
    addActions({m_kindMenu->menuAction(), ranked});
    addAction(tr("Filter by nam&e"), QKeySequence::Find, this, &ChangePane::focusFilter);
}

void ChangePane::layOut()
{
    useBaseBackground(*this);
    m_filter->setObjectName("changeFilter");
    m_filter->setAccessibleName(tr("Filter"));
    m_filter->setPlaceholderText(tr("Filter by name"));
    m_filter->setClearButtonEnabled(true);
    m_filter->addAction(iconOf(Glyph::Search), QLineEdit::LeadingPosition)->setEnabled(false);
    m_kindButton->setAccessibleName(tr("Kinds of change to show"));
    m_kindButton->setMenu(m_kindMenu);
    auto* noMatch = new StatePanel;
    noMatch->setState(iconOf(Glyph::Search), tr("Nothing matches the filter"));

    auto* tools = new QHBoxLayout;
    tools->setContentsMargins({spacing::page, spacing::normal, spacing::normal, spacing::tight});
    tools->setSpacing(spacing::normal);
    tools->addWidget(m_filter, 1);
    tools->addWidget(m_kindButton);
    tools->addWidget(toolButtonFor(*m_previous));
    tools->addWidget(toolButtonFor(*m_next));
    QBoxLayout* column = gaplessColumn(this);
    column->addLayout(tools);
    column->addLayout(m_stack, 1);
    m_stack->addWidget(m_view); // Added before the stack has a parent, it would show as a window.
    m_stack->addWidget(noMatch);
}

void ChangePane::setTree(SharedMergedTree tree)
{
    m_model->setTree(std::move(tree));
}

void ChangePane::focusFilter()
{
    m_filter->setFocus(Qt::ShortcutFocusReason);
    m_filter->selectAll();
}

void ChangePane::checkKinds(bool differences)
{
    for (const Change change : allChanges)
        m_kinds[static_cast<int>(change)]->setChecked(differences && change != Change::Identical);
    applyFilter();
}

void ChangePane::applyFilter()
{
    QList<Change> kinds;
    QStringList words;
    for (const Change change : allChanges) {
        if (m_kinds[static_cast<int>(change)]->isChecked()) {
            kinds.append(change);
            words.append(wordFor(change));
        }
    }
    if (kinds.size() > 2)
        words = {tr("%1 kinds").arg(kinds.size())};
    m_kindButton->setText(kinds.isEmpty() ? tr("Show: everything") : tr("Show: %1").arg(words.join(tr(", "))));
    m_model->setFilter(kinds, m_filter->text());
}

void ChangePane::adopt(const SharedMergedTree& tree)
{
    const std::optional<MergedTree::RowNumber> same =
        m_tree ? tree->rowNamed(m_tree->row(m_current).name) : std::nullopt;
    m_current = same.value_or(tree->mostChanged());
    m_tree = tree;
    const ChangeCounts& counts = m_tree->row(MergedTree::root).counts;
    for (const Change change : allChanges)
        m_kinds[static_cast<int>(change)]->setText(tr("%1 (%2)").arg(wordFor(change), exactCountText(counts[change])));
    m_next->setEnabled(counts.different() > 0);
    m_previous->setEnabled(counts.different() > 0);
    emit treeChanged();
    emit currentRowChanged();
}

void ChangePane::restore()
{
    if (m_model->tree() != m_tree)
        adopt(m_model->tree());
    m_stack->setCurrentIndex(m_model->shownRows() == 0 && m_tree->size() > 1 ? 1 : 0);
    if (m_model->shownRows() <= mostOpenRows)
        m_view->expandAll();
    showCurrent();
}

void ChangePane::showCurrent()
{
    const QModelIndex index = m_model->indexOfRow(m_current);
    if (!index.isValid())
        return;
    for (QModelIndex above = index.parent(); above.isValid(); above = above.parent())
        m_view->expand(above);
    m_view->setCurrentIndex(index);
    m_view->scrollTo(index);
}

void ChangePane::selectRow(MergedTree::RowNumber row)
{
    if (std::exchange(m_current, row) != row)
        emit currentRowChanged();
    if (m_model->indexOfRow(row).isValid()) {
        showCurrent();
        return;
    }
    m_filter->clear();
    checkKinds(false);
}

void ChangePane::follow(const QModelIndex& current)
{
    m_view->viewport()->update();
    if (!current.isValid() || m_current == ComparisonModel::rowAt(current))
        return;
    m_current = ComparisonModel::rowAt(current);
    emit currentRowChanged();
}

void ChangePane::step(int direction)
{
    if (const QModelIndex next = m_model->nextDifference(m_model->indexOfRow(m_current), direction); next.isValid())
        selectRow(ComparisonModel::rowAt(next));
}

} // namespace ckpt
