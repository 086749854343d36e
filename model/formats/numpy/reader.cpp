#include "model/codecs/compression/crc32.h"
#include "model/codecs/numpy/text_array.h"
#include "model/codecs/pickle/instructions.h"
#include "model/codecs/zip/archive.h"
#include "model/codecs/zip/records.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/contract/tree_copier.h"
#include "model/formats/numpy/array_header.h"
#include "model/formats/numpy/numpy_format.h"
#include "model/formats/pickle/pickle_format.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::numpy {
namespace {

/// NumPy goes by a member's first bytes, whatever its name. Those of a misplaced one are not known.
bool isArray(const zip::Archive& archive, const zip::Entry& entry)
{
    if (entry.state != zip::Entry::State::Whole)
        return true;
    return entry.method != zip::Entry::Method::Other &&
           zip::hasSignature(*archive.open(entry), 0, ArrayHeader::signature);
}

/// Whether an .npy file starts there, or what a cut has left of one.
bool startsArray(const SharedBytes& file, std::uint64_t offset)
{
    const std::string start = slice(file, {offset, ArrayHeader::signature.size()})->readText();
    return !start.empty() && ArrayHeader::signature.starts_with(start);
}

std::uint64_t sizeOfPickle(const ByteSource& bytes, const std::stop_token& stop)
{
    pickle::Instructions program(bytes);
    while (const std::optional<pickle::Instruction> instruction = program.next()) {
        throwIfCancelled(stop);
        if (instruction->opcode == pickle::Opcode::Stop)
            return instruction->range.end();
    }
    return bytes.size();
}

/// Each `numpy.save` to an open file adds an array. Empty if none follows the one at `offset`.
std::optional<std::uint64_t> nextArrayAfter(const SharedBytes& file, std::uint64_t offset, const std::stop_token& stop)
{
    std::uint64_t end = file->size();
    ignoreDamage([&] {
        const ArrayHeader header = ArrayHeader::read(*slice(file, {offset, file->size()}));
        const std::uint64_t start = offset + header.size;
        end = checkedAdd(start, header.holdsObjects ? sizeOfPickle(*slice(file, {start, file->size()}), stop)
                                                    : checkedMultiply(elementCount(header.shape), header.elementSize));
    });
    return startsArray(file, end) ? std::optional(end) : std::nullopt;
}

class Reader {
public:
    explicit Reader(CheckpointBuilder& builder) : m_builder(builder) {}

    /// Adds the array whose .npy file is `file`, and returns the size that the file should have.
    std::uint64_t addArray(const Segment& name, const Storage& file)
    {
        const ArrayHeader header = ArrayHeader::read(*file.bytes);
        const ElementType type = ElementType::parse(header.typeString).value_or(ElementType());
        const std::uint64_t size = header.holdsObjects
                                       ? file.size - std::min(file.size, header.size)
                                       : checkedMultiply(elementCount(header.shape), header.elementSize);
        const std::uint64_t end = checkedAdd(header.size, size);

        Storage values = {.bytes = slice(file.bytes, {header.size, size}), .size = size, .byteOrder = type.byteOrder};
        values.extent = file.extent;
        if (file.bytes->seeksCheaply())
            values.extent = Extent{.range = {file.extent->range.offset + header.size, size}};
        if (file.crc32) {
            if (end != file.size)
                throw Error(ErrorKind::Malformed, "The size of an array does not match its header.");
            // CRCs are linear, so the header's share can be taken out. The scan then reads the values only once.
            values.crc32 = *file.crc32 ^ joinCrc32(crc32Of(file.bytes->read({0, header.size})), 0, size);
        }

        if (header.holdsObjects) {
            addObjects(name, values.bytes, header.shape.empty());
            m_builder.addStorage(std::move(values));
            return end;
        }

        const auto viewOf = header.isFortranOrder ? TensorView::columnMajor : TensorView::rowMajor;
        Tensor tensor = {.view = viewOf(m_builder.addStorage(values), type.dtype, header.shape, 0)};
        if (type.isText() && values.isWhole()) {
            if (std::optional<Value> texts = readTexts(type, header.shape, tensor.view.strides, *values.bytes)) {
                m_builder.addValue(rootNode, name, std::move(*texts));
                return end;
            }
        }
        if (type.dtype == DType::Unknown) {
            tensor.foreignDType = header.typeString.empty() ? "record" : header.typeString;
            std::ranges::fill(tensor.view.strides, 0); // Claim no more than the first byte.
        }
        m_builder.addName(rootNode, name, m_builder.addTensor(std::move(tensor)));
        return end;
    }

    void addMember(const zip::Archive& archive, const zip::Entry& entry)
    {
        std::string_view name = entry.name;
        if (name.ends_with('/') || zip::isMacMetadata(name))
            return; // The archive was packed by hand.
        if (name.ends_with(memberExtension)) {
            name.remove_suffix(memberExtension.size());
        } else if (!isArray(archive, entry)) {
            addLost(Segment::key(entry.name), {.code = FindingCode::UnsupportedTensor,
                                               .message = "These members of the archive are not NumPy arrays.",
                                               .remedy = "Unzip it, and open them on their own."});
            return;
        }

        const bool isCut = entry.state == zip::Entry::State::Cut;
        try {
            addArray(Segment::key(std::string(name)), {.bytes = archive.open(entry),
                                                       .size = entry.size,
                                                       .extent = Extent{.range = entry.range},
                                                       .crc32 = isCut ? std::nullopt : entry.crc32});
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            addLost(Segment::key(std::string(name)),
                    isCut && archive.damage() ? *archive.damage() : Finding::from(error));
        }
    }

private:
    void addLost(const Segment& name, Finding cause)
    {
        m_builder.addName(rootNode, name, m_builder.addLost(std::move(cause)));
    }

    /// An array of objects is a pickle. That is how `numpy.save` keeps a dictionary of weights.
    void addObjects(const Segment& name, const SharedBytes& bytes, bool isLoneObject)
    {
        CheckpointBuilder inner(m_builder.draft().path(), m_builder.stopToken());
        pickle::format().read(Input(bytes, inner.draft().path()), inner);
        const Checkpoint& objects = *m_pickles.emplace_back(std::move(inner).finish());

        const std::span<const NodeId> items = objects.children(rootNode);
        const NodeId top = isLoneObject && items.size() == 1 ? items.front() : rootNode;
        TreeCopier(objects, m_builder).copyTree(top, rootNode, name);
        m_builder.report({.code = FindingCode::WillNotLoad,
                          .message = "numpy.load refuses an array of Python objects by default, since it is a pickle.",
                          .remedy = "If you trust its author, load it with allow_pickle=True."});
        for (const Placement& device : objects.devices())
            m_builder.recordDevice(device);
        for (const Finding& finding : objects.findings()) {
            if (finding.tensors.empty())
                m_builder.report({.code = finding.code,
                                  .message = finding.message,
                                  .remedy = finding.remedy,
                                  .snippet = finding.snippet,
                                  .cure = finding.cure});
        }
    }

    CheckpointBuilder& m_builder;
    std::vector<SharedCheckpoint> m_pickles;
};

} // namespace

void readNpy(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "npy", .name = "NumPy array"});
    Reader reader(builder);
    std::uint64_t start = 0;
    std::uint64_t count = 0;
    while (const std::optional<std::uint64_t> next = nextArrayAfter(input.bytes, start, builder.stopToken())) {
        builder.setFormat({.id = "npy", .name = "NumPy array", .conversionExtension = ".npz"});
        builder.describeRoot(GroupKind::List);
        reader.addArray(Segment::index(count++), Storage::at(input.bytes, {start, *next - start}));
        start = *next;
    }

    const std::uint64_t size = input.bytes->size();
    const Segment name = count == 0 ? Segment::key(std::string(loneArrayName)) : Segment::index(count);
    try {
        const std::uint64_t end =
            checkedAdd(start, reader.addArray(name, Storage::at(input.bytes, {start, size - start})));
        if (end > size)
            builder.report(Finding::cutShort(end, size));
        else if (end < size)
            builder.report(trailingBytes(end, size, "numpy.load"));
    } catch (const Error& error) {
        if (count == 0 || error.kind() != ErrorKind::Truncated)
            throw;
        builder.report(Finding::cutShort(size + 1, size)); // The error's sizes count from the array's start.
    }
}

void readNpz(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "npz", .name = "NumPy archive", .checksumsValues = true});
    zip::Archive archive(input.bytes, builder.stopToken());
    archive.resolveNameMismatches([](std::string_view name) { return name.ends_with(memberExtension); });
    if (archive.damage())
        builder.report(*archive.damage());
    else if (archive.end() < input.bytes->size())
        builder.report(trailingBytes(archive.end(), input.bytes->size(), "numpy.load"));
    Reader reader(builder);
    for (const zip::Entry& entry : archive.entries()) {
        if (archive.find(entry.name) == &entry) // NumPy sees only the last of a name.
            reader.addMember(archive, entry);
    }
}

} // namespace ckpt::numpy
