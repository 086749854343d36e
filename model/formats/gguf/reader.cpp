#include "model/core/text.h"
#include "model/encodings/ggml/block_type.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/gguf/gguf_format.h"
#include "model/formats/gguf/header.h"
#include "model/io/checked.h"

#include <algorithm>
#include <unordered_set>

namespace ckpt::gguf {
namespace {

using encodings::ggml::BlockType;
using encodings::ggml::blockTypeOf;

class TreeReader {
public:
    TreeReader(const Input& input, CheckpointBuilder& builder)
        : m_file(input.bytes), m_builder(builder), m_header(Header::parse(*m_file, builder.stopToken()))
    {
        for (const Header::Entry& entry : m_header.entries)
            m_offsets.insert(entry.offset);
    }

    void read()
    {
        m_builder.addProperty("Version", std::to_string(m_header.version));
        if (m_header.byteOrder == std::endian::big)
            m_builder.addProperty("Byte order", "Big-endian");
        if (m_header.damage)
            m_builder.report(damageOfHeader());
        std::unordered_set<std::string_view> names;
        for (const Header::Entry& entry : m_header.entries) {
            const TensorId id = addTensor(entry);
            m_builder.addName(rootNode, Segment::key(entry.name), id);
            if (!names.insert(entry.name).second)
                m_builder.report({FindingCode::Malformed, "The header uses a name twice."}, id);
        }
        addKeys();
        if (!m_header.damage)
            checkPlaces();
        if (m_header.version == 1)
            m_builder.report({FindingCode::WillNotLoad, "llama.cpp no longer reads version 1 of GGUF.",
                              "Convert the model again from its original."});
    }

private:
    struct Placed {
        ByteRange range;
        TensorId id;
    };

    Finding damageOfHeader() const
    {
        if (m_header.damage->kind() != ErrorKind::Truncated)
            return Finding::from(*m_header.damage);
        return {.code = FindingCode::Truncated,
                .message =
                    "The file was cut short: it ends within its header, after " + counted(m_file->size(), "byte") + ".",
                .extent = Extent{.range = {m_file->size(), 0}}};
    }

    TensorId addTensor(const Header::Entry& entry)
    {
        if (m_header.damage)
            return m_builder.addLost(damageOfHeader());
        try {
            Tensor tensor = describe(entry);
            const ByteRange range = m_builder.draft().storageInfo(tensor.storedView().storage).extent->range;
            return m_placed.emplace_back(Placed{range, m_builder.addTensor(std::move(tensor))}).id;
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            return m_builder.addLost({FindingCode::BadOffsets, error.what()});
        }
    }

    Tensor describe(const Header::Entry& entry)
    {
        if (const std::optional<DType> dtype = plainTypeOf(entry.type)) {
            const std::uint64_t size = checkedMultiply(elementCount(entry.shape), sizeOf(*dtype));
            return {.view = TensorView::rowMajor(addStorage(entry, size), *dtype, entry.shape)};
        }
        const BlockType* type = blockTypeOf(entry.type);
        if (!type)
            return undecoded(entry, "GGML type " + std::to_string(entry.type), roomOf(entry));
        if (entry.shape.empty() || entry.shape.back() % type->length != 0)
            throw Error(ErrorKind::Malformed, "The rows are not whole blocks of " + std::string(type->name) + ".");
        Shape inBytes = entry.shape;
        inBytes.back() = checkedMultiply(inBytes.back() / type->length, type->size);
        if (!type->unpack || (m_header.byteOrder == std::endian::big && !type->wideFields))
            return undecoded(entry, std::string(type->name), elementCount(inBytes));

        const StorageId blocks = addStorage(entry, elementCount(inBytes));
        SharedBytes weights = encodings::bytesOf(
            decoded(*type, m_builder.draft().storage(blocks).bytes, m_header.byteOrder), elementCount(entry.shape));
        const std::uint64_t size = weights->size();
        return {.view =
                    TensorView::rowMajor(m_builder.addStorage({std::move(weights), size}), DType::Float32, entry.shape),
                .packing = Packing{.encoding = std::string(type->name),
                                   .arrays = {{"", TensorView::rowMajor(blocks, DType::UInt8, std::move(inBytes))}},
                                   .blockLength = type->length,
                                   .usualError = type->usualError}};
    }

    Tensor undecoded(const Header::Entry& entry, std::string typeName, std::uint64_t size)
    {
        const Strides none(entry.shape.size());
        return {.view = {addStorage(entry, size), 0, DType::Unknown, entry.shape, none},
                .foreignDType = std::move(typeName)};
    }

    /// How far it is to the next tensor, or to the end of the file. A type that we do not know has no other size.
    std::uint64_t roomOf(const Header::Entry& entry) const
    {
        if (elementCount(entry.shape) == 0)
            return 0;
        if (const auto next = m_offsets.upper_bound(entry.offset); next != m_offsets.end())
            return *next - entry.offset;
        const std::uint64_t start = checkedAdd(m_header.dataStart, entry.offset);
        return start < m_file->size() ? m_file->size() - start : 1;
    }

    StorageId addStorage(const Header::Entry& entry, std::uint64_t size)
    {
        const std::uint64_t end = checkedAdd(checkedAdd(m_header.dataStart, entry.offset), size);
        Storage storage = Storage::at(m_file, {end - size, size});
        storage.byteOrder = m_header.byteOrder;
        return m_builder.addStorage(std::move(storage));
    }

    void addKeys()
    {
        if (m_header.keys.empty())
            return;
        const NodeId group = m_builder.addGroup(rootNode, Segment::key("__metadata__"), GroupKind::Dictionary);
        m_builder.setRole(group, NodeRole::Metadata);
        std::unordered_set<std::string_view> names;
        for (Header::Key& key : m_header.keys) {
            m_builder.addValue(group, Segment::key(key.name), std::move(key.value));
            if (!names.insert(key.name).second)
                m_builder.report({FindingCode::Malformed, "The header has the key " + printable(key.name) + " twice."});
        }
    }

    void checkPlaces()
    {
        bool isInOrder = true;
        std::uint64_t next = m_header.dataStart;
        for (const Placed& each : m_placed) {
            isInOrder = isInOrder && each.range.offset == next;
            next = m_header.dataStart + m_header.padded(each.range.end() - m_header.dataStart);
        }
        const bool allArePlaced = m_placed.size() == m_header.entries.size();
        if (isInOrder) {
            if (allArePlaced && next < m_file->size())
                m_builder.report(trailingBytes(next, m_file->size(), "llama.cpp"));
        } else if (!reportOverlaps() && allArePlaced) {
            m_builder.report(
                {.code = FindingCode::WillNotLoad,
                 .message =
                     "The tensors do not follow each other in the header's order, so llama.cpp refuses the file.",
                 .remedy = "An export puts them in order.",
                 .cure = Cure::PlainExport});
        }
    }

    bool reportOverlaps()
    {
        std::erase_if(m_placed, [](const Placed& each) { return each.range.size == 0; });
        std::ranges::stable_sort(m_placed, {}, [](const Placed& each) { return each.range.offset; });
        Finding overlap = {FindingCode::BadOffsets, "The offsets of these tensors overlap, or are not aligned."};
        const Placed* furthest = nullptr;
        for (const Placed& each : m_placed) {
            if (furthest && each.range.offset < furthest->range.end())
                overlap.tensors.insert(overlap.tensors.end(), {furthest->id, each.id});
            else if (each.range.offset % m_header.alignment != 0)
                overlap.tensors.push_back(each.id);
            if (!furthest || each.range.end() > furthest->range.end())
                furthest = &each;
        }
        if (!overlap.tensors.empty())
            m_builder.report(overlap);
        return !overlap.tensors.empty();
    }

    SharedBytes m_file;
    CheckpointBuilder& m_builder;
    Header m_header;
    std::set<std::uint64_t> m_offsets;
    std::vector<Placed> m_placed;
};

} // namespace

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "gguf", .name = "GGUF"});
    TreeReader(input, builder).read();
}

} // namespace ckpt::gguf
