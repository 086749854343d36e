#include "model/codecs/compression/crc32.h"
#include "model/codecs/zip/archive.h"
#include "model/core/text.h"
#include "model/formats/numpy/array_header.h"
#include "model/formats/numpy/numpy_format.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::numpy {
namespace {

/// More text than this is shown as a tensor that we do not decode.
constexpr std::uint64_t mostTextBytes = 16 * mebibyte;
constexpr std::uint64_t mostTexts = 250'000;

void appendUtf8(std::string& text, std::uint32_t letter)
{
    if (letter < 0x80) {
        text += static_cast<char>(letter);
        return;
    }
    const int trailing = 1 + (letter >= 0x800 ? 1 : 0) + (letter >= 0x10000 ? 1 : 0);
    text += static_cast<char>((0xFF80U >> trailing) | ((letter >> (6 * trailing)) & (0x3FU >> trailing)));
    for (int i = trailing - 1; i >= 0; --i)
        text += static_cast<char>(0x80 | ((letter >> (6 * i)) & 0x3F));
}

/// Bytes or UTF-32, padded with zeros.
Value textOf(const ElementType& type, ByteSpan element)
{
    std::string text(type.kind == 'S' ? asText(element) : "");
    for (std::size_t at = 0; type.kind == 'U' && at < element.size(); at += 4) {
        const auto letter = load<std::uint32_t>(element, at);
        appendUtf8(text, type.byteOrder == std::endian::big ? __builtin_bswap32(letter) : letter);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    return Value::ofText(std::move(text));
}

Value textsOf(const ElementType& type, const Shape& shape, const ByteSource& values)
{
    const Bytes bytes = values.read({0, values.size()});
    if (shape.empty())
        return textOf(type, bytes);
    std::vector<Value> texts;
    for (std::uint64_t i = 0; i < elementCount(shape); ++i)
        texts.push_back(textOf(type, ByteSpan(bytes).subspan(i * type.size, type.size)));
    return Value::ofList(std::move(texts));
}

std::string foreignNameOf(const ArrayHeader& header, const ElementType& type)
{
    if (header.typeString.empty())
        return "record";
    return type.kind == 'O' ? "object" : header.typeString;
}

/// Adds the array whose .npy file is `file`, and returns the size that the file should have.
std::uint64_t addArray(CheckpointBuilder& builder, const Segment& name, const Storage& file)
{
    const ArrayHeader header = ArrayHeader::read(*file.bytes);
    const ElementType type = ElementType::parse(header.typeString).value_or(ElementType());
    const bool hasKnownSize = !header.typeString.empty() && type.kind != 'O'; // Objects are a pickle.
    const std::uint64_t size = hasKnownSize ? checkedMultiply(elementCount(header.shape), type.size)
                                            : file.size - std::min(file.size, header.size);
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

    const bool isText =
        (type.kind == 'U' || type.kind == 'S') && size <= mostTextBytes && elementCount(header.shape) <= mostTexts;
    if (isText && values.isWhole()) {
        builder.addValue(rootNode, name, textsOf(type, header.shape, *values.bytes));
        builder.addStorage(std::move(values));
        return end;
    }

    const auto viewOf = header.isFortranOrder ? TensorView::columnMajor : TensorView::rowMajor;
    Tensor tensor = {.view = viewOf(builder.addStorage(std::move(values)), type.dtype, header.shape, 0)};
    if (type.dtype == DType::Unknown) {
        tensor.foreignDType = foreignNameOf(header, type);
        std::ranges::fill(tensor.view.strides, 0); // Claim no more than the first byte.
    }
    builder.addName(rootNode, name, builder.addTensor(std::move(tensor)));
    return end;
}

void addLost(CheckpointBuilder& builder, const Segment& name, Finding cause)
{
    const TensorId id = builder.addTensor({.view = {.storage = builder.addStorage({})}, .shapeIsKnown = false});
    builder.addName(rootNode, name, id);
    builder.report(std::move(cause), id);
}

void addMember(CheckpointBuilder& builder, const zip::Archive& archive, const zip::Entry& entry)
{
    std::string_view name = entry.name;
    if (name.ends_with('/'))
        return; // A folder, in an archive that was packed by hand.
    if (!name.ends_with(memberExtension)) {
        addLost(builder, Segment::key(entry.name),
                {.code = FindingCode::UnsupportedTensor,
                 .message = "These members of the archive are not NumPy arrays.",
                 .remedy = "Unzip it, and open them on their own."});
        return;
    }

    name.remove_suffix(memberExtension.size());
    const bool isCut = entry.state == zip::Entry::State::Cut;
    try {
        addArray(builder, Segment::key(std::string(name)),
                 {.bytes = archive.open(entry),
                  .size = entry.size,
                  .extent = Extent{.range = entry.range},
                  .crc32 = isCut ? std::nullopt : entry.crc32});
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        addLost(builder, Segment::key(std::string(name)),
                isCut && archive.damage() ? *archive.damage() : Finding::from(error));
    }
}

} // namespace

void readNpy(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "npy", .name = "NumPy array"});
    const std::uint64_t size = input.bytes->size();
    const std::uint64_t end =
        addArray(builder, Segment::key(std::string(loneArrayName)), Storage::at(input.bytes, {0, size}));
    if (end > size) {
        builder.report(Finding::cutShort(end, size));
    } else if (end < size && asText(slice(input.bytes, {end, size})->read({0, 1})) == "\x93") {
        throw Error(ErrorKind::Unsupported,
                    "The file holds several NumPy arrays end to end. Save them with numpy.savez.");
    } else if (end < size) {
        builder.report({.code = FindingCode::BadOffsets,
                        .message = "The file has " + counted(size - end, "byte") + " more than its header describes.",
                        .extent = Extent{.range = {end, size - end}}});
    }
}

void readNpz(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "npz", .name = "NumPy archive", .checksumsValues = true});
    const zip::Archive archive(input.bytes, builder.stopToken());
    if (archive.damage())
        builder.report(*archive.damage());
    for (const zip::Entry& entry : archive.entries()) {
        if (archive.find(entry.name) == &entry) // NumPy sees only the last of a name.
            addMember(builder, archive, entry);
    }
}

} // namespace ckpt::numpy
