#include "model/items/run/save_list_model.h"

#include "model/items/common/display_text.h"

#include <QDateTime>

#include <algorithm>
#include <unordered_set>

namespace ckpt {
namespace {

using watch::Save;

QDateTime dateOf(const Save& save)
{
    return QDateTime::fromMSecsSinceEpoch(save.candidate.modifiedNanoseconds() / 1'000'000);
}

} // namespace

SaveListModel::SaveListModel(const WatchedFolder& folder, QObject* parent)
    : QAbstractTableModel(parent), m_folder(folder)
{
    connect(&folder, &WatchedFolder::changed, this, &SaveListModel::update);
    update();
}

void SaveListModel::removeAllBut(const std::vector<watch::SharedSave>& saves)
{
    std::unordered_set<std::string_view> names;
    for (const watch::SharedSave& save : saves)
        names.insert(save->candidate.name);
    for (int end = rowCount(); end > 0;) {
        int first = end;
        while (first > 0 && !names.contains(m_saves[first - 1]->candidate.name))
            --first;
        if (first < end) {
            beginRemoveRows({}, first, end - 1);
            m_saves.erase(m_saves.begin() + first, m_saves.begin() + end);
            endRemoveRows();
        }
        end = first - 1;
    }
}

void SaveListModel::update()
{
    const std::vector<watch::SharedSave>& saves = m_folder.run().saves();
    removeAllBut(saves);

    // What is left is in the same order as `saves`, so everything else there is new.
    for (int row = 0; row < std::ssize(saves); ++row) {
        int end = row;
        while (end < std::ssize(saves) &&
               (row == rowCount() || saves[end]->candidate.name != m_saves[row]->candidate.name))
            ++end;
        if (end > row) {
            beginInsertRows({}, row, end - 1);
            m_saves.insert(m_saves.begin() + row, saves.begin() + row, saves.begin() + end);
            endInsertRows();
        }
        row = end;
    }
    m_saves = saves;
    if (!m_saves.empty())
        emit dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
}

QModelIndex SaveListModel::indexOfSave(watch::SaveId id) const
{
    return index(static_cast<int>(std::ranges::find(m_saves, id, &Save::id) - m_saves.begin()), NameColumn);
}

bool SaveListModel::hasSteps() const
{
    return std::ranges::any_of(m_saves, [](const watch::SharedSave& save) { return save->step.has_value(); });
}

int SaveListModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_saves.size());
}

int SaveListModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : ColumnCount;
}

QString SaveListModel::textOf(const Save& save, int column) const
{
    switch (column) {
    case NameColumn: return displayName(save.candidate.name);
    case StepColumn: return save.step ? exactCountText(*save.step) : QString();
    case SizeColumn: return sizeText(save.candidate.size());
    case SavedColumn: return QLocale().toString(dateOf(save), tr("d MMM HH:mm"));
    default: break;
    }
    if (save.state != Save::State::Judged)
        return save.state == Save::State::Waiting ? tr("waiting…") : tr("being written…");
    return m_folder.run().isLastHealthy(save) ? tr("last healthy") : wordFor(save.verdict);
}

QVariant SaveListModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const Save& save = *saveAt(index.row());
    const bool isJudged = save.state == Save::State::Judged;
    switch (role) {
    case Qt::DisplayRole: return textOf(save, index.column());
    case Qt::ToolTipRole:
        return plainToolTip(displayName(save.candidate.path()) + u'\n' +
                            (isJudged ? toQString(save.headline) : textOf(save, VerdictColumn)));
    case Qt::TextAlignmentRole: return cellAlignment(index.column() >= StepColumn);
    case ToneRole: return isJudged ? QVariant::fromValue(toneOf(save.verdict)) : QVariant();
    case IsLastHealthyRole: return m_folder.run().isLastHealthy(save);
    default: return {};
    }
}

QVariant SaveListModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation == Qt::Horizontal && role == Qt::DisplayRole)
        return QStringList{tr("Checkpoint"), tr("Verdict"), tr("Step"), tr("Size"), tr("Saved")}.value(section);
    if (role == Qt::TextAlignmentRole)
        return cellAlignment(section >= StepColumn);
    return {};
}

} // namespace ckpt
