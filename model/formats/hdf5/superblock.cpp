#include "model/formats/hdf5/superblock.h"

#include "model/io/checked.h"
#include "model/io/cursor.h"

namespace ckpt::hdf5 {
namespace {

constexpr std::string_view signature = "\x89HDF\r\n\x1A\n";
constexpr std::uint64_t smallestUserBlock = 512;
constexpr unsigned writeAccessFlag = 1;

bool hasSignatureAt(const ByteSource& file, std::uint64_t offset)
{
    const ByteRange range = {offset, signature.size()};
    return file.contains(range) && asText(file.read(range)) == signature;
}

} // namespace

std::optional<std::uint64_t> Superblock::find(const ByteSource& file)
{
    if (hasSignatureAt(file, 0))
        return 0;
    for (std::uint64_t offset = smallestUserBlock; offset < file.size(); offset *= 2) {
        if (hasSignatureAt(file, offset))
            return offset;
    }
    return std::nullopt;
}

Superblock Superblock::read(const ByteSource& file, std::uint64_t offset)
{
    Cursor cursor(file, offset + signature.size());
    Superblock superblock = {.version = cursor.read<std::uint8_t>()};
    const bool isOld = superblock.version < 2;
    cursor.skip(isOld ? 4 : 0); // The versions of other structures.
    const std::size_t addressSize = cursor.read<std::uint8_t>();
    if (superblock.version > 3 || addressSize < 2 || addressSize > 8)
        throw Error(ErrorKind::Malformed, "The HDF5 superblock at the start of the file is damaged.");
    cursor.skip(isOld ? 6 : 1); // The size of lengths, and of B-tree nodes.
    superblock.isMarkedOpen = (cursor.readUnsigned(isOld ? 4 : 1) & writeAccessFlag) != 0;
    cursor.skip(superblock.version == 1 ? 4 : 0);

    const std::uint64_t base = cursor.readUnsigned(addressSize);
    cursor.skip(addressSize);
    const std::uint64_t end = cursor.readUnsigned(addressSize);
    if (end < base)
        throw Error(ErrorKind::Malformed, "The HDF5 superblock at the start of the file is damaged.");
    superblock.fileSize = checkedAdd(end - base, offset); // A user block may have been put in front later.
    return superblock;
}

} // namespace ckpt::hdf5
