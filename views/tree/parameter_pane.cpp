#include "views/tree/parameter_pane.h"

#include "model/items/common/display_text.h"
#include "model/items/tree/cells.h"
#include "views/parts/elided_label.h"
#include "views/parts/pieces.h"
#include "views/parts/state_panel.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLineEdit>
#include <QStackedLayout>

namespace ckpt {

ParameterPane::ParameterPane(ParameterModel& model, QWidget* parent)
    : QWidget(parent),
      m_model(model),
      m_tools(new QHBoxLayout),
      m_totals(new ElidedLabel),
      m_filter(new QLineEdit),
      m_view(new ParameterView(model)),
      m_noMatch(new StatePanel),
      m_stack(new QStackedLayout)
{
    useBaseBackground(*this);
    m_totals->setObjectName("totals");
    m_filter->setObjectName("filter");
    m_filter->setAccessibleName(tr("Filter"));
    m_filter->setPlaceholderText(
        tr("Filter (%1)").arg(QKeySequence(QKeySequence::Find).toString(QKeySequence::NativeText)));
    m_filter->setToolTip(tr(
        "Words from a path, a glob such as *.bias, a dtype, a device, a status, NaN, or a condition such as size>1M"));
    m_filter->setClearButtonEnabled(true);
    m_filter->setAcceptDrops(false); // A dropped file is for the window.
    m_filter->addAction(iconOf(Glyph::Search), QLineEdit::LeadingPosition)->setEnabled(false);
    m_filter->setFixedWidth(24 * fontMetrics().averageCharWidth());
    m_noMatch->setState(iconOf(Glyph::Search), tr("Nothing matches the filter"),
                        tr("Try part of a name, or a word such as *.bias, float16, cuda:0, NaN or size>1M."));

    m_tools->setContentsMargins(spacing::normal - 2, spacing::normal, spacing::normal, spacing::normal / 2);
    m_tools->setSpacing(spacing::tight);
    m_tools->addWidget(m_totals, 1);
    m_tools->addWidget(m_filter);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(spacing::normal, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(m_tools);
    column->addLayout(m_stack, 1);
    m_stack->addWidget(m_view);
    m_stack->addWidget(m_noMatch);
    forwardFocus(*this, *m_view);

    connect(m_filter, &QLineEdit::textChanged, &model, &ParameterModel::setFilter);
    connect(m_filter, &QLineEdit::textEdited, m_view, &QTreeView::scrollToTop);
    connect(&model, &QAbstractItemModel::modelReset, this, &ParameterPane::describe);
    describe();
}

void ParameterPane::describe()
{
    const SharedOutline& outline = m_model.outline();
    m_stack->setCurrentIndex(m_model.isFiltered() && m_model.rowCount() == 0 ? 1 : 0);
    if (!outline)
        return;
    const Totals& totals = outline->row(rootRow).totals;
    const Cell cell = Cells::totals(*outline);
    const QString matches = tr("Showing %1 of %2")
                                .arg(exactCountText(m_model.shownTensors()),
                                     countedText(totals.tensors, tr("%1 tensor"), tr("%1 tensors")));
    m_totals->setText(m_model.isFiltered()
                          ? matches
                          : toQString(outline->checkpoint().format().name) + QStringLiteral(" · ") + cell.text);
    m_totals->setToolTip(plainToolTip(cell.toolTip));
}

void ParameterPane::addButton(QAction& action)
{
    m_tools->addWidget(toolButtonFor(action));
}

void ParameterPane::focusFilter()
{
    m_filter->setFocus(Qt::ShortcutFocusReason);
    m_filter->selectAll();
}

void ParameterPane::reveal(NodeId node)
{
    const RowId row = m_model.outline() ? m_model.outline()->rowOf(node) : rootRow;
    if (row == rootRow)
        return;
    if (!m_model.indexOfRow(row).isValid())
        m_filter->clear();
    m_view->selectRow(row);
}

void ParameterPane::keyPressEvent(QKeyEvent* event)
{
    const bool leavesFilter =
        event->key() == Qt::Key_Down || event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
    if (event->key() == Qt::Key_Escape && !m_filter->text().isEmpty())
        m_filter->clear();
    else if (m_filter->hasFocus() && (leavesFilter || event->key() == Qt::Key_Escape))
        m_view->setFocus(Qt::TabFocusReason);
    else
        QWidget::keyPressEvent(event);
}

} // namespace ckpt
