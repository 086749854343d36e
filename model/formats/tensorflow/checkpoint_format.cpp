#include "model/codecs/protobuf/message.h"
#include "model/formats/contract/side_files.h"
#include "model/formats/tensorflow/tensorflow_format.h"
#include "model/formats/tensorflow/versions.h"

namespace ckpt::tensorflow {
namespace {

enum class Version : std::uint8_t { None, Slices, Bundle };

/// By the start of the first block. After the empty key comes a list of tensors, or the number of data files.
Version versionIn(std::string_view block)
{
    Version version = Version::None;
    ignoreDamage([&] {
        Cursor cursor(asBytes(block));
        if (cursor.read<std::uint16_t>() != 0)
            return;
        const std::uint64_t size = protobuf::readVarint(cursor);
        const auto tag = cursor.read<std::uint8_t>();
        const std::uint64_t start = cursor.position();
        const std::uint64_t number = protobuf::readVarint(cursor);
        if (tag == 0x08 && size >= 2 && size < 32 && number > 0)
            version = Version::Bundle;
        else if (tag == 0x0A && size == 1 + cursor.position() - start + number)
            version = Version::Slices;
    });
    return version;
}

/// A cut takes the footer, and compression hides the start.
bool isCheckpoint(const Input& input)
{
    return versionIn(input.head()) != Version::None || leveldb::Table::hasFooter(*input.bytes);
}

void readTable(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "tensorflow-checkpoint", .name = "TensorFlow checkpoint", .checksumsValues = true});
    leveldb::Table table(input.bytes, builder.stopToken());
    if (table.damage())
        builder.report(*table.damage());
    const Version version =
        table.blocks().empty() ? Version::None : versionIn(table.blocks().front().bytes->readText(32));
    if (version == Version::Bundle)
        readBundle(table, input, builder);
    else if (version == Version::Slices)
        readSlices(table, builder);
    else if (!table.damage() && !table.blocks().empty() && !leveldb::passesChecksum(table.blocks().front()))
        throw Error(ErrorKind::BadChecksum, "The header fails its CRC-32C checksum.");
    else if (!table.damage())
        throw Error(ErrorKind::Unsupported, "This is a LevelDB table, but not a TensorFlow checkpoint.");
}

} // namespace

const Format& checkpointFormat()
{
    static const Format row = {.name = "TensorFlow checkpoint",
                               .extensions = {".index"},
                               .recognises = isCheckpoint,
                               .read = readTable,
                               .edit = copyIfAlone};
    return row;
}

} // namespace ckpt::tensorflow
