#include "model/codecs/compression/decoder.h"

#include "model/io/error.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>

namespace ckpt {
namespace {

[[noreturn]] void throwDamaged(const char* cause)
{
    throw Error(ErrorKind::Malformed, std::string("The compressed data is damaged: ") + cause + ".");
}

class DeflateDecoder final : public Decoder {
public:
    DeflateDecoder(SharedBytes compressed, int windowBits) : Decoder(std::move(compressed))
    {
        if (inflateInit2(&m_stream, windowBits) != Z_OK)
            throw std::bad_alloc();
    }
    ~DeflateDecoder() override { inflateEnd(&m_stream); }

private:
    Step step(ByteSpan in, std::span<std::byte> out) override
    {
        out = out.first(std::min<std::size_t>(out.size(), gibibyte)); // zlib counts in 32 bits.
        m_stream.next_in = reinterpret_cast<const Bytef*>(in.data());
        m_stream.avail_in = static_cast<uInt>(in.size());
        m_stream.next_out = reinterpret_cast<Bytef*>(out.data());
        m_stream.avail_out = static_cast<uInt>(out.size());
        const int result = inflate(&m_stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            throwDamaged(m_stream.msg ? m_stream.msg : zError(result));
        return {in.size() - m_stream.avail_in, out.size() - m_stream.avail_out, result == Z_STREAM_END};
    }

    z_stream m_stream = {};
};

class ZstdDecoder final : public Decoder {
public:
    explicit ZstdDecoder(SharedBytes compressed) : Decoder(std::move(compressed)), m_stream(ZSTD_createDStream())
    {
        if (!m_stream)
            throw std::bad_alloc();
    }
    ~ZstdDecoder() override { ZSTD_freeDStream(m_stream); }

private:
    Step step(ByteSpan in, std::span<std::byte> out) override
    {
        ZSTD_inBuffer input = {in.data(), in.size(), 0};
        ZSTD_outBuffer output = {out.data(), out.size(), 0};
        const std::size_t result = ZSTD_decompressStream(m_stream, &output, &input);
        if (ZSTD_isError(result))
            throwDamaged(ZSTD_getErrorName(result));
        return {input.pos, output.pos, result == 0};
    }

    ZSTD_DStream* m_stream;
};

} // namespace

std::unique_ptr<Decoder> Decoder::create(Compression compression, SharedBytes compressed)
{
    // zlib reads the kind of wrapper from the sign and size of its window argument.
    switch (compression) {
    case Compression::RawDeflate: return std::make_unique<DeflateDecoder>(std::move(compressed), -MAX_WBITS);
    case Compression::Zlib: return std::make_unique<DeflateDecoder>(std::move(compressed), MAX_WBITS);
    case Compression::Gzip: return std::make_unique<DeflateDecoder>(std::move(compressed), MAX_WBITS + 16);
    case Compression::Zstd: break;
    }
    return std::make_unique<ZstdDecoder>(std::move(compressed));
}

std::size_t Decoder::decode(std::span<std::byte> out)
{
    std::size_t filled = 0;
    while (filled < out.size() && !m_ended) {
        if (m_pending.empty()) {
            m_input.resize(std::min(64 * kibibyte, m_compressed->size() - m_fetched));
            m_compressed->read(m_fetched, m_input);
            m_fetched += m_input.size();
            m_pending = m_input;
        }
        const Step done = step(m_pending, out.subspan(filled));
        if (done.consumed == 0 && done.produced == 0 && !done.ended)
            throw Error(ErrorKind::Truncated, "The compressed data ends too early.");
        m_pending = m_pending.subspan(done.consumed);
        filled += done.produced;
        m_produced += done.produced;
        m_ended = done.ended;
    }
    return filled;
}

} // namespace ckpt
