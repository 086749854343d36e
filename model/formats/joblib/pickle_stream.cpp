#include "model/formats/joblib/pickle_stream.h"

#include "model/formats/contract/trailing_bytes.h"

namespace ckpt::joblib {
namespace {

struct CompressedPart {
    const Compressor* compressor;
    std::uint64_t offset;
    SharedBytes bytes;
};

std::optional<CompressedPart> compressedPartOf(const SharedBytes& file)
{
    // Before joblib 0.10: "ZF", the size in hexadecimal padded with spaces, and zlib.
    const std::string head = file->readText(32);
    const std::size_t offset = head.starts_with("ZF0x") ? std::min(head.find('\x78', 4), head.size()) : 0;
    const Compressor* compressor = Compressor::of(std::string_view(head).substr(offset));
    if (!compressor || compressor->compression == Compression::Zstd)
        return std::nullopt;
    return CompressedPart{compressor, offset, slice(file, {offset, file->size()})};
}

Finding describeDamage(const Error& error, std::uint64_t fileSize)
{
    if (error.kind() == ErrorKind::Truncated)
        return Finding::cutShort(fileSize + 1, fileSize);
    return {.code = FindingCode::Malformed,
            .message = error.what() + std::string(" Nothing tells where the damage begins, so no value is trusted.")};
}

} // namespace

PickleStream PickleStream::of(const SharedBytes& file, const std::stop_token& stop)
{
    const std::optional<CompressedPart> part = compressedPartOf(file);
    if (!part)
        return {file};
    const Unpacked unpacked = unpack(*part->compressor, part->bytes, stop);
    PickleStream stream = {unpacked.bytes, part->compressor};
    if (unpacked.damage)
        stream.damage = describeDamage(*unpacked.damage, file->size());
    if (unpacked.end < part->bytes->size())
        stream.trailingBytes = ckpt::trailingBytes(part->offset + unpacked.end, file->size(), "joblib.load");
    return stream;
}

std::optional<Input> decompressedStartOf(const Input& input)
{
    const std::optional<CompressedPart> part = compressedPartOf(input.bytes);
    if (!part)
        return std::nullopt;
    return Input(unpackStart(*part->compressor, part->bytes, 8 * kibibyte).bytes, input.path);
}

} // namespace ckpt::joblib
