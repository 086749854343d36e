#include "model/codecs/compression/decoder.h"

#include "model/io/error.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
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

class Bzip2Decoder final : public Decoder {
public:
    explicit Bzip2Decoder(SharedBytes compressed) : Decoder(std::move(compressed))
    {
        if (BZ2_bzDecompressInit(&m_stream, 0, 0) != BZ_OK)
            throw std::bad_alloc();
    }
    ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&m_stream); }

private:
    Step step(ByteSpan in, std::span<std::byte> out) override
    {
        out = out.first(std::min<std::size_t>(out.size(), gibibyte)); // bzip2 counts in 32 bits.
        m_stream.next_in = const_cast<char*>(asText(in).data());
        m_stream.avail_in = static_cast<unsigned>(in.size());
        m_stream.next_out = reinterpret_cast<char*>(out.data());
        m_stream.avail_out = static_cast<unsigned>(out.size());
        const int result = BZ2_bzDecompress(&m_stream);
        if (result != BZ_OK && result != BZ_STREAM_END)
            throwDamaged("bzip2 cannot decode it");
        return {in.size() - m_stream.avail_in, out.size() - m_stream.avail_out, result == BZ_STREAM_END};
    }

    bz_stream m_stream = {};
};

class XzDecoder final : public Decoder {
public:
    explicit XzDecoder(SharedBytes compressed) : Decoder(std::move(compressed))
    {
        constexpr std::uint64_t mostMemory = 128 * mebibyte; // Twice what the highest preset needs.
        if (lzma_auto_decoder(&m_stream, mostMemory, 0) != LZMA_OK)
            throw std::bad_alloc();
    }
    ~XzDecoder() override { lzma_end(&m_stream); }

private:
    Step step(ByteSpan in, std::span<std::byte> out) override
    {
        m_stream.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
        m_stream.avail_in = in.size();
        m_stream.next_out = reinterpret_cast<std::uint8_t*>(out.data());
        m_stream.avail_out = out.size();
        const lzma_ret result = lzma_code(&m_stream, LZMA_RUN);
        if (result == LZMA_MEMLIMIT_ERROR)
            throw Error(ErrorKind::OverLimit, "The xz stream asks for a dictionary of more than 128 MiB.");
        if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
            throwDamaged("xz cannot decode it");
        return {in.size() - m_stream.avail_in, out.size() - m_stream.avail_out, result == LZMA_STREAM_END};
    }

    lzma_stream m_stream = {};
};

class Lz4Decoder final : public Decoder {
public:
    explicit Lz4Decoder(SharedBytes compressed) : Decoder(std::move(compressed))
    {
        if (LZ4F_isError(LZ4F_createDecompressionContext(&m_stream, LZ4F_VERSION)))
            throw std::bad_alloc();
    }
    ~Lz4Decoder() override { LZ4F_freeDecompressionContext(m_stream); }

private:
    Step step(ByteSpan in, std::span<std::byte> out) override
    {
        std::size_t consumed = in.size();
        std::size_t filled = out.size();
        const std::size_t result = LZ4F_decompress(m_stream, out.data(), &filled, in.data(), &consumed, nullptr);
        if (LZ4F_isError(result))
            throwDamaged(LZ4F_getErrorName(result));
        return {consumed, filled, result == 0};
    }

    LZ4F_dctx* m_stream = nullptr;
};

} // namespace

std::unique_ptr<Decoder> Decoder::create(Compression compression, SharedBytes compressed)
{
    // zlib reads the kind of wrapper from the sign and size of its window argument.
    switch (compression) {
    case Compression::RawDeflate: return std::make_unique<DeflateDecoder>(std::move(compressed), -MAX_WBITS);
    case Compression::Zlib: return std::make_unique<DeflateDecoder>(std::move(compressed), MAX_WBITS);
    case Compression::Gzip: return std::make_unique<DeflateDecoder>(std::move(compressed), MAX_WBITS + 16);
    case Compression::Bzip2: return std::make_unique<Bzip2Decoder>(std::move(compressed));
    case Compression::Xz: return std::make_unique<XzDecoder>(std::move(compressed));
    case Compression::Lz4: return std::make_unique<Lz4Decoder>(std::move(compressed));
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
