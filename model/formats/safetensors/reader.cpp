#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/safetensors/dtypes.h"
#include "model/formats/safetensors/header.h"
#include "model/formats/safetensors/safetensors_format.h"
#include "model/io/checked.h"

#include <algorithm>
#include <unordered_set>

namespace ckpt::safetensors {
namespace {

constexpr std::uint64_t lengthSize = 8;

/// A tensor and its place among the values.
struct Placed {
    ByteRange range;
    TensorId id;
};

class Reader {
public:
    Reader(const Input& input, CheckpointBuilder& builder) : m_file(input.bytes), m_builder(builder) {}

    void read()
    {
        const Header header = readHeader();
        std::unordered_set<std::string_view> names(header.entries.size());
        for (const Header::Entry& entry : header.entries) {
            const TensorId id = addTensor(entry);
            m_builder.addName(rootNode, Segment::key(entry.name), id);
            if (!names.insert(entry.name).second)
                m_builder.report({.code = FindingCode::Malformed, .message = "The header uses a name twice."}, id);
        }
        addMetadata(header.metadata);
        checkTiling(!header.damagedAt && m_placed.size() == header.entries.size());
    }

private:
    Header readHeader()
    {
        const auto length = load<std::uint64_t>(m_file->read({0, lengthSize}));
        limits::headerBytes.enforce(length);
        m_valuesStart = lengthSize + length;
        const Bytes text = m_file->read({lengthSize, std::min(length, m_file->size() - lengthSize)});
        Header header = Header::parse(asText(text));
        if (text.size() < length)
            m_builder.report(Finding::cutShort(m_valuesStart, m_file->size()));
        else if (header.damagedAt)
            m_builder.report({.code = FindingCode::Malformed,
                              .message = "The header is damaged, and the names after that point are lost.",
                              .extent = Extent{.range = {lengthSize + *header.damagedAt, 1}}});
        return header;
    }

    TensorId addTensor(const Header::Entry& entry)
    {
        const DType dtype = dtypeCodes.meaningOf(entry.dtype).value_or(DType::Unknown);
        try {
            const ByteRange range = rangeOf(entry, dtype);
            const StorageId storage = m_builder.addStorage(Storage::at(m_file, range));
            Tensor tensor = {.view = TensorView::rowMajor(storage, dtype, *entry.shape)};
            if (dtype == DType::Unknown) {
                // Packed types have less than a byte an element, so claim no more than the first.
                tensor.foreignDType = entry.dtype;
                std::ranges::fill(tensor.view.strides, 0);
            }
            return m_placed.emplace_back(Placed{range, m_builder.addTensor(std::move(tensor))}).id;
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            return m_builder.addLost({.code = FindingCode::BadOffsets, .message = error.what()}, dtype);
        }
    }

    ByteRange rangeOf(const Header::Entry& entry, DType dtype) const
    {
        if (!entry.isValid || !entry.shape || entry.dtype.empty() || entry.offsets.size() != 2 ||
            entry.offsets[0] > entry.offsets[1])
            throw Error(ErrorKind::Malformed, "The header gives no valid dtype, shape and offsets.");
        const std::uint64_t size = entry.offsets[1] - entry.offsets[0];
        if (dtype != DType::Unknown && size != checkedMultiply(elementCount(*entry.shape), sizeOf(dtype)))
            throw Error(ErrorKind::Malformed, "The offsets in the header do not match the shape.");
        return {checkedAdd(m_valuesStart, entry.offsets[1]) - size, size};
    }

    void addMetadata(const std::vector<Property>& metadata)
    {
        if (metadata.empty())
            return;
        const NodeId group =
            m_builder.addGroup(rootNode, Segment::key(std::string(metadataKey)), GroupKind::Dictionary);
        m_builder.setRole(group, NodeRole::Metadata);
        for (const Property& property : metadata)
            m_builder.addValue(group, Segment::key(property.name), Value::ofText(property.value));
    }

    void reportOffsets(std::string message, ByteRange range, std::vector<TensorId> tensors = {})
    {
        m_builder.report({.code = FindingCode::BadOffsets,
                          .message = std::move(message),
                          .tensors = std::move(tensors),
                          .extent = Extent{.range = range}});
    }

    /// The format demands that the tensors cover the rest of the file exactly, and its loaders refuse anything else.
    void checkTiling(bool allArePlaced)
    {
        std::erase_if(m_placed, [](const Placed& placed) { return placed.range.size == 0; });
        std::ranges::stable_sort(m_placed, {}, [](const Placed& placed) { return placed.range.offset; });
        Placed furthest = {{m_valuesStart, 0}, {}};
        for (const Placed& next : m_placed) {
            const std::uint64_t end = furthest.range.end();
            if (next.range.offset < end)
                reportOffsets("The offsets of these tensors overlap.", next.range, {furthest.id, next.id});
            else if (next.range.offset > end && allArePlaced && !m_file->contains(next.range))
                reportOffsets("The offsets lie beyond the end of the file.", next.range, {next.id});
            else if (next.range.offset > end && allArePlaced)
                reportOffsets("There are bytes between the tensors that belong to none.",
                              {end, next.range.offset - end});
            if (next.range.end() > end)
                furthest = next;
        }

        const std::uint64_t end = furthest.range.end();
        const bool isExplained = !m_builder.draft().findings().empty();
        if (end < m_file->size() && allArePlaced)
            reportOffsets("The file has " + counted(m_file->size() - end, "byte") +
                              " more than its header describes. Something was appended or inserted.",
                          {end, m_file->size() - end});
        else if (end > m_file->size() && !isExplained)
            m_builder.report(Finding::cutShort(end, m_file->size()));
    }

    SharedBytes m_file;
    CheckpointBuilder& m_builder;
    std::uint64_t m_valuesStart = 0;
    std::vector<Placed> m_placed;
};

} // namespace

bool recognises(const Input& input)
{
    // There is no signature: a believable length, and then the start of a JSON object.
    const std::string_view head = input.head();
    if (head.size() <= lengthSize)
        return false;
    const auto length = load<std::uint64_t>(asBytes(head));
    const std::size_t brace = head.find_first_not_of(" \t\r\n", lengthSize);
    if (length < 2 || brace == std::string_view::npos || head[brace] != '{')
        return false;
    const std::size_t next = head.find_first_not_of(" \t\r\n", brace + 1);
    const bool opensObject = next == std::string_view::npos || head[next] == '"' || head[next] == '}';
    return opensObject && (length < gibibyte || head.find("\"data_offsets\"") != std::string_view::npos);
}

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "safetensors", .name = "safetensors"});
    Reader(input, builder).read();
}

} // namespace ckpt::safetensors
