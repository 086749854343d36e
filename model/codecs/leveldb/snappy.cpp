#include "model/codecs/leveldb/snappy.h"

#include "model/codecs/protobuf/message.h"

namespace ckpt::leveldb {

Bytes fromSnappy(ByteSpan compressed, Budget& budget)
{
    enum : std::uint8_t { Literal, NearCopy };
    const auto require = [](bool holds) {
        if (!holds)
            throw Error(ErrorKind::Malformed, "A compressed block of the table is damaged.");
    };
    Cursor cursor(compressed);
    const std::uint64_t size = protobuf::readVarint(cursor);
    budget.spend(size);
    Bytes out;
    while (!cursor.atEnd()) {
        const std::uint64_t tag = cursor.read<std::uint8_t>();
        const std::uint64_t kind = tag & 3;
        const std::uint64_t rest = tag >> 2;
        if (kind == Literal) {
            const ByteSpan literal = cursor.take(1 + (rest < 60 ? rest : cursor.readUnsigned(rest - 59)));
            out.insert(out.end(), literal.begin(), literal.end());
            continue;
        }
        const std::uint64_t length = kind == NearCopy ? 4 + (rest & 7) : 1 + rest;
        const std::uint64_t distance =
            kind == NearCopy ? (rest >> 3 << 8) + cursor.read<std::uint8_t>() : cursor.readUnsigned(2 * (kind - 1));
        require(distance > 0 && distance <= out.size() && out.size() + length <= size);
        for (std::uint64_t i = 0; i < length; ++i) // A copy may overlap what it writes.
            out.push_back(out[out.size() - distance]);
    }
    require(out.size() == size);
    return out;
}

} // namespace ckpt::leveldb
