#include "model/items/tree/parameter_model.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/items/tree/cells.h"

#include <utility>

namespace ckpt {
namespace {

int alignmentOf(TreeColumn column)
{
    return cellAlignment(column >= TreeColumn::Count && column <= TreeColumn::Zeros);
}

} // namespace

ParameterModel::ParameterModel(const Document& document, QObject* parent)
    : QAbstractItemModel(parent), m_document(document)
{
    connect(&document, &Document::opened, this, &ParameterModel::rebuild);
    connect(&document, &Document::scanned, this, &ParameterModel::figuresChanged);
    connect(&document, &Document::diagnosed, this, &ParameterModel::updateFindings);
    connect(&document, &Document::stateChanged, this, &ParameterModel::rearrangeAfterScan);
    if (m_document.manifest())
        rebuild();
}

ParameterModel::~ParameterModel()
{
    backgroundJobs().dispose(std::move(m_outline));
}

void ParameterModel::rebuild()
{
    // The old rows must be gone before anything looks them up among the new figures.
    m_arranging.cancel();
    m_marks = nullptr;
    adopt(nullptr, nullptr);

    using Built = std::pair<SharedOutline, std::shared_ptr<const Arrangement>>;
    m_building = backgroundJobs().start(
        [checkpoint = m_document.manifest()](const JobContext& context) {
            const auto outline = std::make_shared<const Outline>(checkpoint, context.stop());
            return Built(outline, std::make_shared<Arrangement>(TreeFacts{*outline, {}, {}, {}}, TreeQuery()));
        },
        [this](Built built) {
            adopt(std::move(built.first), std::move(built.second));
            if (m_query.needsFigures() || m_query.isFlat)
                rearrange();
        },
        [this](const Error& error) { emit failed(toQString(error.what())); });
}

void ParameterModel::rearrange()
{
    if (!m_outline)
        return;
    m_arranging = backgroundJobs().start(
        [outline = m_outline, results = m_query.needsFigures() ? m_document.results() : ScanResults(),
         findings = m_rowFindings, marks = m_marks, query = m_query](const JobContext& context) {
            return std::make_shared<const Arrangement>(TreeFacts{*outline, results, *findings, marks}, query,
                                                       context.stop());
        },
        [this](std::shared_ptr<const Arrangement> arrangement) { adopt(m_outline, std::move(arrangement)); },
        [this](const Error& error) { emit failed(toQString(error.what())); });
}

void ParameterModel::adopt(SharedOutline outline, std::shared_ptr<const Arrangement> arrangement)
{
    beginResetModel();
    if (outline != m_outline) {
        backgroundJobs().dispose(std::exchange(m_outline, std::move(outline)));
        m_rowFindings = m_outline ? std::make_shared<RowFindings>(*m_outline, m_document.diagnosis()) : nullptr;
    }
    m_arrangement = std::move(arrangement);
    endResetModel();
}

void ParameterModel::updateFindings()
{
    if (!m_outline)
        return;
    m_rowFindings = std::make_shared<RowFindings>(*m_outline, m_document.diagnosis());
    emit figuresChanged();
}

/// A row that moves is hard to click, so new figures are sorted and filtered only when the scan ends.
void ParameterModel::rearrangeAfterScan()
{
    const bool hasEnded =
        m_document.state() == Document::State::Finished || m_document.state() == Document::State::Stopped;
    if (hasEnded && m_query.needsFigures())
        rearrange();
}

void ParameterModel::setFlat(bool isFlat)
{
    if (std::exchange(m_query.isFlat, isFlat) != isFlat)
        rearrange();
}

void ParameterModel::setFilter(const QString& filter)
{
    if (std::exchange(m_query.filter, filter) != filter)
        rearrange();
}

void ParameterModel::sort(int column, Qt::SortOrder order)
{
    const bool isSorted = column >= 0 && column < treeColumnCount;
    m_query.sortColumn = isSorted ? std::optional(static_cast<TreeColumn>(column)) : std::nullopt;
    m_query.order = order;
    rearrange();
}

void ParameterModel::setVerification(TensorMarks marks)
{
    m_marks = std::move(marks);
    emit figuresChanged();
}

Cells ParameterModel::cells() const
{
    return {{*m_outline, m_document.results(), *m_rowFindings, m_marks}, m_document.diagnosis(), isFlat()};
}

std::span<const RowId> ParameterModel::childrenOf(const QModelIndex& parent) const
{
    return m_arrangement && parent.column() <= 0 ? m_arrangement->children(rowAt(parent)) : std::span<const RowId>();
}

QModelIndex ParameterModel::indexOfRow(RowId id, TreeColumn column) const
{
    const int position = m_arrangement ? m_arrangement->positionOf(id) : -1;
    return position < 0 ? QModelIndex() : createIndex(position, static_cast<int>(column), indexOf(id));
}

QModelIndex ParameterModel::index(int row, int column, const QModelIndex& parent) const
{
    const std::span<const RowId> children = childrenOf(parent);
    if (row < 0 || row >= std::ssize(children) || column < 0 || column >= treeColumnCount)
        return {};
    return createIndex(row, column, indexOf(children[row]));
}

QModelIndex ParameterModel::parent(const QModelIndex& child) const
{
    return child.isValid() && !isFlat() ? indexOfRow(m_outline->row(rowAt(child)).parent) : QModelIndex();
}

int ParameterModel::rowCount(const QModelIndex& parent) const
{
    return static_cast<int>(childrenOf(parent).size());
}

int ParameterModel::columnCount(const QModelIndex& /*parent*/) const
{
    return treeColumnCount;
}

Qt::ItemFlags ParameterModel::flags(const QModelIndex& index) const
{
    if (!index.isValid())
        return {};
    const Qt::ItemFlags flags = Qt::ItemIsEnabled | Qt::ItemIsSelectable;
    return hasChildren(index) ? flags : flags | Qt::ItemNeverHasChildren; // It spares the view two look-ups a row.
}

QVariant ParameterModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const RowId id = rowAt(index);
    const auto column = static_cast<TreeColumn>(index.column());
    switch (role) {
    case Qt::DisplayRole:
    case Qt::AccessibleTextRole: return cells().at(id, column).text;
    case Qt::ToolTipRole: return plainToolTip(cells().at(id, column).toolTip);
    case Qt::TextAlignmentRole: return alignmentOf(column);
    case TreeRole::Badge: {
        const std::optional<Tone> badge = cells().at(id, column).badge;
        return badge ? QVariant::fromValue(*badge) : QVariant();
    }
    case TreeRole::IsHeading: return column == TreeColumn::Name && m_outline->row(id).isSection();
    case TreeRole::IsQuiet: return cells().at(id, column).isQuiet;
    case TreeRole::IsTied: return column == TreeColumn::Name && cells().originalOf(id).has_value();
    case TreeRole::IsWide: return column == TreeColumn::Type && !m_outline->tensorAt(id);
    case TreeRole::Bars: {
        const std::optional<TensorId> tensor = column == TreeColumn::Spread ? m_outline->tensorAt(id) : std::nullopt;
        return tensor ? QVariant::fromValue(cells().bars(*tensor)) : QVariant();
    }
    default: return {};
    }
}

QVariant ParameterModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= treeColumnCount)
        return {};
    const auto column = static_cast<TreeColumn>(section);
    switch (role) {
    case Qt::DisplayRole: return Cells::heading(column).text;
    case Qt::ToolTipRole: return Cells::heading(column).toolTip;
    case Qt::TextAlignmentRole: return alignmentOf(column);
    default: return {};
    }
}

} // namespace ckpt
