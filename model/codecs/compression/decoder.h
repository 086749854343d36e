#pragma once

#include "model/io/byte_source.h"

namespace ckpt {

/// `Xz` is also its forerunner, a bare LZMA stream, and `Lz4` is the frame format.
enum class Compression { RawDeflate, Zlib, Gzip, Zstd, Bzip2, Xz, Lz4 };

/// Decompresses one stream, from front to back.
class Decoder {
public:
    static std::unique_ptr<Decoder> create(Compression compression, SharedBytes compressed);

    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;
    virtual ~Decoder() = default;

    /// Returns the number of bytes, which is short only where the stream has ended. Throws for damage.
    std::size_t decode(std::span<std::byte> out);

    std::uint64_t produced() const { return m_produced; }
    std::uint64_t consumed() const { return m_fetched - m_pending.size(); }

protected:
    explicit Decoder(SharedBytes compressed) : m_compressed(std::move(compressed)) {}

    struct Step {
        std::size_t consumed;
        std::size_t produced;
        bool ended;
    };

private:
    virtual Step step(ByteSpan in, std::span<std::byte> out) = 0;

    SharedBytes m_compressed;
    Bytes m_input;
    ByteSpan m_pending;
    std::uint64_t m_fetched = 0;
    std::uint64_t m_produced = 0;
    bool m_ended = false;
};

} // namespace ckpt
