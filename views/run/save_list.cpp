#include "views/run/save_list.h"

#include "views/theme/colors.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QHeaderView>
#include <QScrollBar>
#include <QStyledItemDelegate>

#include <algorithm>
#include <utility>

namespace ckpt {
namespace {

class SaveDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        const QVariant tone = index.data(SaveListModel::ToneRole);
        if (index.column() == SaveListModel::VerdictColumn) {
            option->features |= QStyleOptionViewItem::HasDecoration;
            option->icon = tone.isValid() ? iconOf(tone.value<Tone>()) : QIcon();
            option->decorationSize = {18, 14};
        }
        if (index.column() > SaveListModel::VerdictColumn || !tone.isValid())
            option->palette.setColor(QPalette::Text, mutedColor(option->palette));
        else if (index.data(SaveListModel::IsLastHealthyRole).toBool())
            option->font = strongFont();
    }
};

} // namespace

SaveList::SaveList(SaveListModel& model, QWidget* parent) : QTreeView(parent), m_model(model)
{
    setAccessibleName(tr("Checkpoints of the run"));
    setFrameShape(QFrame::NoFrame);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setSelectionMode(ExtendedSelection);

    setItemDelegate(new SaveDelegate(this));
    setModel(&model);

    // Fitting them to their contents would measure every row at every change.
    const int digit = fontMetrics().horizontalAdvance(u'0');
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(SaveListModel::NameColumn, QHeaderView::Stretch);
    header()->resizeSection(SaveListModel::VerdictColumn, 17 * digit);
    header()->resizeSection(SaveListModel::StepColumn, 8 * digit);
    header()->resizeSection(SaveListModel::SizeColumn, 9 * digit);
    header()->resizeSection(SaveListModel::SavedColumn, 13 * digit);

    const auto showSteps = [this] { setColumnHidden(SaveListModel::StepColumn, !m_model.hasSteps()); };
    connect(&model, &QAbstractItemModel::dataChanged, this, showSteps);
    showSteps();

    connect(verticalScrollBar(), &QScrollBar::rangeChanged, this, [this](int /*start*/, int end) {
        if (verticalScrollBar()->value() >= std::exchange(m_scrollEnd, end))
            verticalScrollBar()->setValue(end);
    });
}

std::vector<watch::SharedSave> SaveList::selectedSaves() const
{
    QModelIndexList rows = selectionModel()->selectedRows();
    std::ranges::sort(rows, {}, &QModelIndex::row);
    std::vector<watch::SharedSave> saves;
    for (const QModelIndex& row : rows)
        saves.push_back(m_model.saveAt(row.row()));
    return saves;
}

void SaveList::selectSave(watch::SaveId id, bool keepOthers)
{
    const auto how = keepOthers ? QItemSelectionModel::Toggle : QItemSelectionModel::ClearAndSelect;
    selectionModel()->setCurrentIndex(m_model.indexOfSave(id), how | QItemSelectionModel::Rows);
}

} // namespace ckpt
