#include "model/items/values/value_table_model.h"

#include "model/items/common/display_text.h"
#include "model/values/element.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

constexpr std::uint64_t pageRows = 128;
constexpr std::uint64_t pageColumns = 32;
constexpr std::size_t mostPages = 256;

/// Older wishes are for cells that have since scrolled away.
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

Bytes elementsOf(const TensorReader& matrix, Stretch rows, Stretch columns)
{
    const TensorReader part = partOf(matrix, rows, columns);
    Bytes elements(part.byteCount());
    part.read(0, elements);
    return elements;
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
    const DType dtype = m_tensor->reader.dtype();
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
    return tr("%1 = %2").arg(toQString(indexText(m_plane.indexOf(cellAt(index)), m_tensor->firstIndex)), text);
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
    return QString::number((isRow ? m_rows : m_columns).first + section + m_tensor->firstIndex);
}

void ValueTableModel::loadWanted()
{
    std::erase_if(m_wanted, [this](const PageKey& key) { return m_pages.contains(key); });
    if (m_loading.isRunning() || m_wanted.empty() || m_hasFailed)
        return;
    std::ranges::sort(m_wanted); // A compressed tensor is quick only forwards.
    m_loading = m_tensor->read(
        [plane = m_plane, keys = std::exchange(m_wanted, {})](const TensorReader& reader, const Effort& effort) {
            const TensorReader matrix = plane.matrixOf(reader);
            Pages pages;
            for (const PageKey& key : keys) {
                throwIfCancelled(effort.stop);
                pages[key] = elementsOf(matrix, pageAlong(key.first, pageRows, plane.rows()),
                                        pageAlong(key.second, pageColumns, plane.columns()));
            }
            return pages;
        },
        [this](Pages pages) { receive(std::move(pages)); },
        [this](const Error& error) {
            m_hasFailed = true;
            emit failed(toQString(error.what()));
        });
}

void ValueTableModel::receive(Pages pages)
{
    // What is still on the screen is asked for again.
    if (m_pages.size() > mostPages)
        m_pages.clear();
    m_pages.merge(pages);
    announceAll();
    loadWanted();
}

void ValueTableModel::announceAll()
{
    emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

Job ValueTableModel::readAsText(const QModelIndex& topLeft, const QModelIndex& bottomRight,
                                std::function<void(QString)> done)
{
    const MatrixCell first = cellAt(topLeft);
    const MatrixCell last = cellAt(bottomRight);
    const Stretch rows = {first.row, last.row + 1 - first.row};
    const Stretch columns = {first.column, last.column + 1 - first.column};
    if (rows.count * columns.count > mostCopiedValues) {
        emit failed(tr("Select at most %1 values to copy.").arg(exactCountText(mostCopiedValues)));
        return {};
    }
    return m_tensor->read(
        [=, plane = m_plane](const TensorReader& reader, const Effort& /*effort*/) {
            const Bytes elements = elementsOf(plane.matrixOf(reader), rows, columns);
            const std::size_t size = sizeOf(reader.dtype());
            std::string text;
            for (std::size_t i = 0; i < elements.size() / size; ++i) {
                if (i > 0)
                    text += i % columns.count == 0 ? '\n' : '\t';
                text += elementValue(reader.dtype(), ByteSpan(elements).subspan(i * size, size)).toString();
            }
            return toQString(text);
        },
        std::move(done), [this](const Error& error) { emit failed(toQString(error.what())); });
}

} // namespace ckpt
