#include "model/codecs/compression/compressed_file.h"

#include "model/core/limits.h"
#include "model/io/spool.h"

#include <algorithm>
#include <array>
#include <utility>

namespace ckpt {
namespace {

using namespace std::string_view_literals;

constexpr Compressor zlibWith(std::string_view signature)
{
    return {"zlib", signature, Compression::Zlib, true, false};
}

constexpr auto compressors = std::to_array<Compressor>({
    {"gzip", "\x1F\x8B\x08", Compression::Gzip, true},
    {"zstd", "\x28\xB5\x2F\xFD", Compression::Zstd},
    {"xz", "\xFD\x37zXZ\0"sv, Compression::Xz, true},
    {"bzip2", "BZh", Compression::Bzip2, true},
    {"lz4", "\x04\x22\x4D\x18", Compression::Lz4},
    {"LZMA", "\x5D\0\0"sv, Compression::Xz, false, false},
    zlibWith("\x78\x01"), // The second byte tells the level.
    zlibWith("x^"),
    zlibWith("\x78\x9C"),
    zlibWith("\x78\xDA"),
});

/// Keeps what decoders give.
class DecodedBytes {
public:
    std::uint64_t size() const { return m_buffer.size() + (m_spool ? m_spool->size() : 0); }

    /// False at the end of the stream.
    bool addFrom(Decoder& decoder)
    {
        if (m_buffer.size() >= mostInMemory)
            spill();
        // A decoder that meets damage gives nothing of that step, so steps are short beside what there is already.
        const std::size_t step = std::clamp<std::uint64_t>(size() / 64, 64, 256 * kibibyte);
        const std::size_t start = m_buffer.size();
        const std::uint64_t before = decoder.produced();
        m_buffer.resize(start + step);
        try {
            m_buffer.resize(start + decoder.decode(std::span(m_buffer).subspan(start)));
        } catch (const Error&) {
            m_buffer.resize(start + decoder.produced() - before);
            throw;
        }
        return m_buffer.size() == start + step;
    }

    SharedBytes finish() &&
    {
        if (!m_spool)
            return inMemory(std::move(m_buffer));
        spill();
        return m_spool;
    }

private:
    static constexpr std::size_t mostInMemory = 4 * mebibyte;

    void spill()
    {
        if (!m_spool)
            m_spool = std::make_shared<Spool>();
        m_spool->append(*inMemory(std::exchange(m_buffer, {})));
    }

    Bytes m_buffer;
    std::shared_ptr<Spool> m_spool;
};

Unpacked unpackUntil(const Compressor& compressor, const SharedBytes& file, const std::stop_token& stop,
                     std::uint64_t enough)
{
    // bzip2 packs 45 MB of zeros into a few bytes, so a small file counts as a larger one.
    const std::uint64_t packedSize = std::max(file->size(), 4 * kibibyte);
    DecodedBytes decoded;
    Unpacked result{};
    const auto rest = [&] { return slice(file, {result.end, file->size()}); };
    try {
        do {
            const std::unique_ptr<Decoder> decoder = Decoder::create(compressor.compression, rest());
            do {
                throwIfCancelled(stop);
                limits::expansion.enforce(decoded.size() / packedSize);
            } while (decoded.addFrom(*decoder) && decoded.size() < enough);
            result.end += decoder->consumed();
        } while (decoded.size() < enough && rest()->readText(compressor.signature.size()) == compressor.signature);
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        result.damage = error;
        result.end = file->size();
    }
    result.bytes = std::move(decoded).finish();
    return result;
}

} // namespace

const Compressor* Compressor::of(std::string_view head)
{
    const auto* const match =
        std::ranges::find_if(compressors, [&](const Compressor& each) { return head.starts_with(each.signature); });
    return match == compressors.end() ? nullptr : match;
}

Unpacked unpack(const Compressor& compressor, const SharedBytes& file, const std::stop_token& stop)
{
    return unpackUntil(compressor, file, stop, UINT64_MAX);
}

Unpacked unpackStart(const Compressor& compressor, const SharedBytes& file, std::uint64_t size)
{
    constexpr std::uint64_t mostRead = 5 * mebibyte; // lz4 gives nothing before the end of a block of up to 4 MiB.
    Unpacked start = unpackUntil(compressor, slice(file, {0, mostRead}), {}, size);
    if (start.damage && start.damage->kind() == ErrorKind::Truncated && file->size() > mostRead)
        start.damage.reset();
    return start;
}

} // namespace ckpt
