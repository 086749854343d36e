#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/safetensors/dtypes.h"
#include "model/formats/safetensors/header.h"
#include "model/formats/safetensors/safetensors_format.h"
#include "model/formats/safetensors/shift.h"
#include "model/io/checked.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

namespace ckpt::safetensors {
namespace {

constexpr std::uint64_t lengthSize = 8;
constexpr std::uint64_t longestLength = std::uint64_t{1} << 56; // Far past any file, and safe to add to.

/// A tensor and its place among the values.
struct PlacedTensor {
    ByteRange range;
    TensorId id;
};

/// Whether a later version of the format might name a type so, as with I4 or F8_E3M4.
bool couldBeDType(std::string_view code)
{
    constexpr auto kinds = std::to_array<std::string_view>({"F", "BF", "I", "U", "C"});
    constexpr auto widths = std::to_array<std::string_view>({"2", "4", "6", "8", "16", "32", "64", "128"});
    code = code.substr(0, code.find('_'));
    const std::size_t digits = std::min(code.find_first_of("0123456789"), code.size());
    return std::ranges::count(kinds, code.substr(0, digits)) > 0 && std::ranges::count(widths, code.substr(digits)) > 0;
}

enum class Use : std::uint8_t { First, Repeated, Conflicting };

/// For each entry.
std::vector<Use> usesOfNames(const Header& header)
{
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_map<std::string_view, const Header::Entry*> names(header.entries.size(), &memory);
    std::vector<Use> uses;
    uses.reserve(header.entries.size());
    for (const Header::Entry& entry : header.entries) {
        const auto [first, isNew] = names.emplace(entry.name, &entry);
        if (isNew)
            uses.push_back(Use::First);
        else
            uses.push_back(*first->second == entry ? Use::Repeated : Use::Conflicting);
    }
    return uses;
}

class Reader {
public:
    Reader(const Input& input, CheckpointBuilder& builder) : m_file(input.bytes), m_builder(builder) {}

    void read()
    {
        Header header = readHeader();
        bool allArePlaced = !header.damagedAt;
        for (const Use use : usesOfNames(header)) {
            Header::Entry entry = std::move(header.entries.front());
            header.entries.pop_front(); // The tree grows into the room that the header leaves.
            if (use == Use::Repeated)
                continue; // The loader takes the last of a name, so a mere repetition does no harm.
            const TensorId id = addTensor(entry);
            allArePlaced = allArePlaced && !m_placed.empty() && m_placed.back().id == id;
            m_builder.addName(rootNode, Segment::key(std::move(entry.name)), id);
            if (use == Use::Conflicting)
                m_builder.report({.code = FindingCode::Malformed, .message = "The header uses a name twice."}, id);
        }
        addMetadata(header.metadata);

        const std::uint64_t end = checkTiling(allArePlaced);
        if (lengthIsWrong(header, end)) {
            reportOffsets("The header is not as long as the file says, so it is not known where the values start.",
                          {0, lengthSize}, allPlaced());
            return;
        }
        checkEnd(end, allArePlaced);
        if (header.hasBadPadding)
            reportFlaw("is padded with other bytes than spaces");
        for (const std::string_view flaw : header.flaws)
            reportFlaw(flaw);
    }

private:
    Header readHeader()
    {
        const auto length = load<std::uint64_t>(m_file->read({0, lengthSize}));
        m_valuesStart = lengthSize + std::min(length, longestLength);
        const std::uint64_t present = std::min(length, m_file->size() - lengthSize);
        Header header = Header::parse(asText(m_file->read({lengthSize, std::min(present, limits::headerBytes.most)})),
                                      m_builder.stopToken());
        if (!header.hasBadPadding)
            limits::headerBytes.enforce(present);
        if (header.damagedAt && (present == length || *header.damagedAt < present))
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
            return m_placed.emplace_back(PlacedTensor{range, m_builder.addTensor(std::move(tensor))}).id;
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
        if (dtype == DType::Unknown && !couldBeDType(entry.dtype))
            throw Error(ErrorKind::Malformed, "The header gives a dtype that safetensors does not have.");
        const std::optional<std::uint64_t> bits =
            dtype == DType::Unknown ? packedDTypeCodes.meaningOf(entry.dtype) : 8 * sizeOf(dtype);
        const std::uint64_t end = checkedAdd(m_valuesStart, entry.offsets[1]);
        if (bits && checkedMultiply(size, 8) != checkedMultiply(elementCount(*entry.shape), *bits))
            throw Error(ErrorKind::Malformed, "The offsets in the header do not match the shape.");
        return {end - size, size};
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

    /// Every name and value is there, so a new file mends it.
    void reportHarmless(FindingCode code, std::string message, ByteRange range)
    {
        m_builder.report({.code = code,
                          .message = std::move(message),
                          .remedy = "Nothing is lost: an export writes a file that loads.",
                          .extent = Extent{.range = range},
                          .cure = Cure::PlainExport});
    }

    void reportFlaw(std::string_view flaw)
    {
        reportHarmless(FindingCode::Malformed, "The header " + std::string(flaw) + ", so safetensors refuses the file.",
                       {lengthSize, m_valuesStart - lengthSize});
    }

    std::vector<TensorId> allPlaced() const
    {
        std::vector<TensorId> tensors(m_placed.size());
        std::ranges::transform(m_placed, tensors.begin(), &PlacedTensor::id);
        return tensors;
    }

    /// The format demands that the tensors cover the rest of the file exactly, and its loaders refuse anything else.
    /// Returns where they end.
    std::uint64_t checkTiling(bool allArePlaced)
    {
        std::ranges::stable_sort(
            m_placed, {}, [](const PlacedTensor& each) { return std::pair(each.range.offset, each.range.size); });
        m_furthest = {{m_valuesStart, 0}, {}};
        for (const PlacedTensor& next : m_placed) {
            const std::uint64_t end = m_furthest.range.end();
            if (next.range.size == 0) {
                if (next.range.offset != end && allArePlaced)
                    reportFlaw("places an empty tensor where no other one ends");
                continue;
            }
            if (next.range.offset < end)
                reportOffsets("The offsets of these tensors overlap.", next.range, {m_furthest.id, next.id});
            else if (next.range.offset > end && allArePlaced && !m_file->contains(next.range))
                reportOffsets("The offsets lie beyond the end of the file.", next.range, {next.id});
            else if (next.range.offset > end && allArePlaced)
                reportHarmless(
                    FindingCode::BadOffsets,
                    "There are bytes between the tensors that belong to none, so safetensors refuses the file.",
                    {end, next.range.offset - end});
            if (next.range.end() > end)
                m_furthest = next;
        }
        return m_furthest.range.end();
    }

    /// A length that is too large takes values for padding, and one that is too small takes padding for values.
    bool lengthIsWrong(const Header& header, std::uint64_t end) const
    {
        if (end >= m_file->size())
            return end > m_file->size() && header.hasBadPadding;
        const Bytes start = m_file->read({m_valuesStart, std::min(m_file->size() - end, kibibyte)});
        return m_valuesStart % 8 != 0 && asText(start).find_first_not_of(' ') == std::string_view::npos;
    }

    void checkEnd(std::uint64_t end, bool allArePlaced)
    {
        const std::uint64_t size = m_file->size();
        const auto isLoss = [](const Finding& finding) { return finding.cure == Cure::None; };
        const bool isExplained = std::ranges::any_of(m_builder.draft().findings(), isLoss);
        if (end > size && !isExplained)
            m_builder.report(Finding::cutShort(end, size));
        if (end >= size || !allArePlaced)
            return;
        const std::string excess = "The file has " + counted(size - end, "byte") + " more than its header describes";
        if (m_furthest.range.size > 0 &&
            looksShifted(*m_file, m_furthest.range, m_builder.draft().tensor(m_furthest.id).dtype()))
            reportOffsets(excess + ". It ends as a tensor does, so they were probably inserted, and have moved values.",
                          {end, size - end}, allPlaced()); // Nothing tells where they went in.
        else
            reportHarmless(FindingCode::BadOffsets, excess + ", so safetensors refuses it.", {end, size - end});
    }

    SharedBytes m_file;
    CheckpointBuilder& m_builder;
    std::uint64_t m_valuesStart = 0;
    std::vector<PlacedTensor> m_placed;
    PlacedTensor m_furthest{};
};

} // namespace

bool recognises(const Input& input)
{
    // There is no signature: a believable length, and then the start of a JSON object.
    const std::string_view head = input.head();
    if (head.size() <= lengthSize)
        return false;
    const auto length = load<std::uint64_t>(asBytes(head));
    const bool hasOffsets = head.find("\"data_offsets\"") != std::string_view::npos;
    // The start of the object may be damaged, or follow a byte order mark.
    if (hasOffsets && length < largestHeader && head.find_first_of("{\"", lengthSize) <= lengthSize + 3)
        return true;
    const std::size_t brace = head.find_first_not_of(" \t\r\n", lengthSize);
    if (length < 2 || brace == std::string_view::npos || head[brace] != '{')
        return false;
    const std::size_t next = head.find_first_not_of(" \t\r\n", brace + 1);
    const bool opensObject = next == std::string_view::npos || head[next] == '"' || head[next] == '}';
    return opensObject && (length < gibibyte || hasOffsets);
}

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "safetensors", .name = "safetensors"});
    Reader(input, builder).read();
}

} // namespace ckpt::safetensors
