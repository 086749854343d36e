#include "model/formats/tensorflow/bundle_entry.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/leveldb/table.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::tensorflow {
namespace {

/// OrderedCode: big-endian with 7 bits for each byte, and a leading 1 for each byte flipped into the sign's place.
std::string orderedNumber(std::int64_t number)
{
    const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
    const auto size = static_cast<std::size_t>(std::bit_width(magnitude)) / 7 + 1;
    std::string code;
    for (std::size_t byte = size; byte-- > 0;)
        code += static_cast<char>(number >> std::min<std::size_t>(8 * byte, 63));
    for (std::size_t bit = 0; bit < size; ++bit)
        code[bit / 8] = static_cast<char>(code[bit / 8] ^ (0x80 >> bit % 8));
    return code;
}

} // namespace

BundleEntry BundleEntry::parse(const protobuf::Message& message, Budget& pieces)
{
    enum : std::uint8_t { Type = 1, TensorShape, Shard, Offset, Size, Checksum, Slices };
    BundleEntry entry = {.type = ElementType::numbered(message.numberAt(Type))};
    for (const protobuf::Field& field : message) {
        switch (field.number) {
        case TensorShape: entry.shape = shapeOf(field.asMessage()); break;
        case Shard: entry.shard = field.asCount(); break;
        case Offset: entry.range.offset = field.asCount(); break;
        case Size: entry.range.size = field.asCount(); break;
        case Checksum: entry.checksum = leveldb::unmasked(static_cast<std::uint32_t>(field.asNumber())); break;
        case Slices:
            pieces.spend(1);
            entry.slices.push_back(Slice::parse(field.asMessage()));
            break;
        default: break;
        }
    }
    return entry;
}

std::string keyOfSlice(std::string_view name, const Slice& slice)
{
    std::string key(1, '\0');
    for (const char letter : name) {
        key += letter;
        if (letter == '\0' || letter == '\xFF')
            key += static_cast<char>(~letter);
    }
    key += {'\0', '\1'};
    key += slice.start.empty() ? std::string(1, '\0') : std::string{'\1', static_cast<char>(slice.start.size())};
    for (std::size_t axis = 0; axis < slice.start.size(); ++axis)
        key += orderedNumber(static_cast<std::int64_t>(slice.start[axis])) + orderedNumber(slice.lengths[axis]);
    return key;
}

/// The lengths come first, as varints that are summed as 32-bit numbers. Then come their own checksum and the letters.
std::uint64_t checkTexts(const BundleEntry& entry, const ByteSource& bytes, const std::stop_token& stop)
{
    Cursor cursor(bytes);
    std::uint32_t sum = 0;
    std::uint64_t letters = 0;
    std::uint64_t lettersStart = 0;
    ignoreDamage([&] {
        for (std::uint64_t count = elementCount(entry.shape); count > 0; --count) {
            throwIfCancelled(stop);
            const std::uint64_t length = protobuf::readVarint(cursor);
            sum = crc32cOf(std::as_bytes(std::span(&length, 1)).first(length > UINT32_MAX ? 8 : 4), sum);
            letters = checkedAdd(letters, length);
        }
        lettersStart = cursor.position() + sizeof sum;
    });
    while (!cursor.atEnd()) {
        throwIfCancelled(stop);
        sum = crc32cOf(cursor.take(std::min(cursor.remaining(), bytes.preferredReadSize())), sum);
    }
    if (lettersStart == 0 || !bytes.contains({lettersStart, letters}) || sum != entry.checksum)
        throw Error(ErrorKind::BadChecksum,
                    "The text fails its CRC-32C checksum: some bytes changed after they were saved.");
    return lettersStart;
}

Value textsOf(const BundleEntry& entry, const ByteSource& bytes, std::uint64_t lettersStart)
{
    return protobuf::textsOf(entry.shape, bytes.size() - lettersStart, [&] {
        Cursor lengths(bytes);
        Cursor letters(bytes, lettersStart);
        std::vector<Value> texts(elementCount(entry.shape));
        std::ranges::generate(texts, [&] { return Value::ofText(letters.readText(protobuf::readVarint(lengths))); });
        return texts;
    });
}

} // namespace ckpt::tensorflow
