#include "model/items/values/value_table_model.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/values/element.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ckpt {
namespace {

constexpr std::uint64_t pageRows = 128;
constexpr std::uint64_t pageColumns = 32;
constexpr std::size_t mostPages = 256;

/// Pages that were asked for before the last few have since scrolled away, so they are not read.
constexpr std::size_t mostWantedPages = 8;

Stretch pageAlong(std::uint64_t page, std::uint64_t size, std::uint64_t length)
{
    return {page * size, std::min(size, length - page * size)};
}

Stretch frameAlong(std::uint64_t centre, std::uint64_t length)
{
    const std::uint64_t count = std::min(length, ValueTableModel::longestFrame);
    return {std::min(centre - std::min(centre, count / 2), length - count), count};
}

QString tabbedText(ByteSpan elements, DType dtype, std::uint64_t columns)
{
    const std::size_t size = sizeOf(dtype);
    std::string text;
    for (std::size_t i = 0; i < elements.size() / size; ++i) {
        if (i > 0)
            text += i % columns == 0 ? '\n' : '\t';
        text += elementValue(dtype, elements.subspan(i * size, size)).toString();
    }
    return toQString(text);
}

bool isFinite(const Value& value)
{
    return std::isfinite(value.real) && std::ranges::all_of(value.items, isFinite);
}

} // namespace

ValueTableModel::ValueTableModel(QObject* parent) : QAbstractTableModel(parent)
{
    m_loadSoon.setSingleShot(true);
    connect(&m_loadSoon, &QTimer::timeout, this, &ValueTableModel::loadWanted);
}

void ValueTableModel::forgetPages()
{
    m_loading.cancel();
    m_pages.clear();
    m_wanted.clear();
    m_hasFailed = false;
}

void ValueTableModel::clear()
{
    beginResetModel();
    forgetPages();
    m_searching.cancel();
    m_tensor.reset();
    m_plane = {};
    m_rows = m_columns = {};
    endResetModel();
}

void ValueTableModel::setTensor(ShownTensor tensor, Plane plane)
{
    const bool staysPut = m_tensor && plane.hasAxesOf(m_plane);
    if (!staysPut)
        beginResetModel();
    forgetPages();
    m_tensor = std::move(tensor);
    m_plane = std::move(plane);
    if (staysPut) {
        announceAll();
        return;
    }
    m_rows = frameAlong(0, m_plane.rows());
    m_columns = frameAlong(0, m_plane.columns());
    endResetModel();
}

void ValueTableModel::frameAround(MatrixCell cell)
{
    const Stretch rows = frameAlong(cell.row, m_plane.rows());
    const Stretch columns = frameAlong(cell.column, m_plane.columns());
    if (rows == m_rows && columns == m_columns)
        return;
    beginResetModel();
    m_rows = rows;
    m_columns = columns;
    endResetModel();
}

MatrixCell ValueTableModel::cellAt(const QModelIndex& index) const
{
    return {m_rows.first + index.row(), m_columns.first + index.column()};
}

QModelIndex ValueTableModel::indexOfCell(MatrixCell cell) const
{
    if (!m_rows.contains(cell.row) || !m_columns.contains(cell.column))
        return {};
    return index(static_cast<int>(cell.row - m_rows.first), static_cast<int>(cell.column - m_columns.first));
}

int ValueTableModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rows.count);
}

int ValueTableModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_columns.count);
}

std::optional<Value> ValueTableModel::valueAt(MatrixCell cell) const
{
    const PageKey key = {cell.row / pageRows, cell.column / pageColumns};
    const auto page = m_pages.find(key);
    if (page == m_pages.end()) {
        std::erase(m_wanted, key);
        if (m_wanted.size() == mostWantedPages)
            m_wanted.erase(m_wanted.begin());
        m_wanted.push_back(key);
        if (!m_loadSoon.isActive())
            m_loadSoon.start();
        return std::nullopt;
    }
    const DType dtype = m_tensor->dtype;
    const std::uint64_t width = pageAlong(key.second, pageColumns, m_plane.columns()).count;
    const std::uint64_t place = cell.row % pageRows * width + cell.column % pageColumns;
    return elementValue(dtype, ByteSpan(page->second).subspan(place * sizeOf(dtype), sizeOf(dtype)));
}

QVariant ValueTableModel::data(const QModelIndex& index, int role) const
{
    if (role == Qt::TextAlignmentRole && index.isValid())
        return cellAlignment(true);
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != nonFiniteRole))
        return {};
    const std::optional<Value> value = valueAt(cellAt(index));
    if (!value)
        return {};
    if (role == nonFiniteRole)
        return !isFinite(*value);
    const QString text = toQString(value->toString());
    if (role == Qt::DisplayRole)
        return text;
    return tr("%1 = %2").arg(toQString(indexText(m_plane.indexOf(cellAt(index)), m_tensor->conventions.firstIndex)),
                             text);
}

QVariant ValueTableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (role == Qt::TextAlignmentRole)
        return cellAlignment(true);
    if (role != Qt::DisplayRole || !m_tensor)
        return {};
    const bool isRow = orientation == Qt::Vertical;
    if ((isRow ? m_plane.rowAxes : m_plane.columnAxes).empty())
        return isRow ? QString() : tr("Value");
    return QString::number((isRow ? m_rows : m_columns).first + section + m_tensor->conventions.firstIndex);
}

void ValueTableModel::loadWanted()
{
    std::erase_if(m_wanted, [this](const PageKey& key) { return m_pages.contains(key); });
    if (m_loading.isRunning() || m_wanted.empty() || m_hasFailed)
        return;
    std::ranges::sort(m_wanted); // A compressed tensor is quick only forwards.
    SliceRequest request = {m_tensor->values, m_plane};
    for (const auto& [row, column] : m_wanted)
        request.regions.push_back(
            {pageAlong(row, pageRows, m_plane.rows()), pageAlong(column, pageColumns, m_plane.columns())});
    m_loading = m_tensor->engine->slice(
        std::move(request),
        {[this, keys = std::exchange(m_wanted, {})](std::vector<Bytes> pages) { receive(keys, std::move(pages)); },
         [this](const Failure& failure) {
             m_hasFailed = true;
             fail(failure);
         }});
}

void ValueTableModel::fail(const Failure& failure)
{
    emit failed(toQString(failure.message));
}

void ValueTableModel::receive(std::span<const PageKey> keys, std::vector<Bytes> pages)
{
    // What is still on the screen is asked for again.
    if (m_pages.size() > mostPages)
        m_pages.clear();
    for (std::size_t i = 0; i < keys.size(); ++i)
        m_pages.emplace(keys[i], std::move(pages[i]));
    announceAll();
    loadWanted();
}

void ValueTableModel::announceAll()
{
    emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

void ValueTableModel::fetchAsText(const QModelIndex& topLeft, const QModelIndex& bottomRight)
{
    const MatrixCell first = cellAt(topLeft);
    const MatrixCell last = cellAt(bottomRight);
    const Stretch rows = {first.row, last.row + 1 - first.row};
    const Stretch columns = {first.column, last.column + 1 - first.column};
    if (rows.count * columns.count > mostCopiedValues) {
        emit failed(tr("Select at most %1 values to copy.").arg(exactCountText(mostCopiedValues)));
        return;
    }
    const auto format = [this, rows, columns, dtype = m_tensor->dtype](std::vector<Bytes> regions) {
        m_fetchingText = backgroundJobs().start(
            [=, elements = std::move(regions.front())](const JobContext& /*job*/) {
                return tabbedText(elements, dtype, columns.count);
            },
            [this, rows, columns](const QString& text) { emit textFetched(text, rows.count * columns.count); },
            [this](const Error& error) { fail(Failure::from(error)); });
    };
    m_fetchingText = m_tensor->engine->slice({m_tensor->values, m_plane, {{rows, columns}}},
                                             {format, [this](const Failure& failure) { fail(failure); }});
}

void ValueTableModel::findNonFinite(std::uint64_t from)
{
    const auto announce = [this](std::optional<std::uint64_t> position) {
        emit nonFiniteFound(position ? std::optional(indexAt(m_plane.shape, *position)) : std::nullopt);
    };
    m_searching = m_tensor->engine->findNonFinite({m_tensor->values, from},
                                                  {announce, [this](const Failure& failure) { fail(failure); }});
}

} // namespace ckpt
