#pragma once

#include "model/io/byte_sink.h"

#include <functional>
#include <optional>
#include <string>

namespace ckpt::zip {

/// Streams uncompressed entries, with zip64 where they need it.
///
/// Padding and descriptors are byte for byte as long as PyTorch's, because its loader can compute the offsets of
/// records instead of looking them up.
class Writer {
public:
    /// `sink` must be empty. The data of every entry starts at a multiple of `alignment`, which is at most 32,768.
    explicit Writer(ByteSink& sink, std::uint64_t alignment = 64);

    /// Pads the next entry so that it can be cloned from `bytes`, and with it those that follow as they did there.
    void placeNextLike(const ByteSource& bytes);

    /// Throws `ErrorKind::BadChecksum` if the bytes fail `expectedCrc32`, so that damage never gets a valid checksum.
    void add(std::string_view name, const ByteSource& bytes, std::optional<std::uint32_t> expectedCrc32 = {});
    void addText(std::string_view name, std::string_view text) { add(name, *textInMemory(text)); }

    /// For an entry that is made while it is written, such as another archive. `write` can only append.
    void add(std::string_view name, std::uint64_t mostBytes, const std::function<void(ByteSink&)>& write,
             std::optional<std::uint32_t> expectedCrc32 = {});

    /// Writes the directory.
    void finish();

private:
    ByteSink& m_sink;
    std::uint64_t m_alignment;
    std::optional<std::uint64_t> m_offsetToKeep;
    MemorySink m_directory;
    std::uint64_t m_count = 0;
};

} // namespace ckpt::zip
