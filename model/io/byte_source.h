#pragma once

#include "model/io/bytes.h"
#include "model/io/handle.h"

#include <memory>
#include <optional>
#include <string>

namespace ckpt {

struct PlaceInFile {
    SharedHandle file;
    std::uint64_t offset = 0;
};

/// Bytes that can be read at any offset, from any number of threads: a file, a part of one, a decompressed stream.
class ByteSource {
public:
    ByteSource() = default;
    ByteSource(const ByteSource&) = delete;
    ByteSource& operator=(const ByteSource&) = delete;
    virtual ~ByteSource() = default;

    virtual std::uint64_t size() const = 0;

    /// False where going backwards means starting over, as in a compressed stream. Read those once, in order.
    virtual bool seeksCheaply() const { return true; }

    /// The block size for streaming: one that stays in cache, unless the source needs more to be quick.
    virtual std::uint64_t preferredReadSize() const { return 256 * kibibyte; }

    /// Where the bytes start, if they lie in a file as they are.
    virtual std::optional<PlaceInFile> placeInFile() const { return std::nullopt; }

    bool contains(ByteRange range) const { return range.offset <= size() && range.size <= size() - range.offset; }

    /// Fills all of `out`, or throws. A range past the end is `ErrorKind::Truncated`.
    void read(std::uint64_t offset, std::span<std::byte> out) const;

    /// Checks the range before it allocates, so a length from the file is safe to pass.
    Bytes read(ByteRange range) const;
    /// The first `most` bytes, or all of them if there are fewer.
    std::string readText(std::uint64_t most = UINT64_MAX) const;

    /// Throws `ErrorKind::Truncated` unless the range lies inside.
    void require(ByteRange range) const;

private:
    /// `out` is not empty, and the range lies inside.
    virtual void readInside(std::uint64_t offset, std::span<std::byte> out) const = 0;
};

using SharedBytes = std::shared_ptr<const ByteSource>;

/// As much of `range` as `whole` has: the slice of a cut file is shorter than was asked.
SharedBytes slice(SharedBytes whole, ByteRange range);

SharedBytes inMemory(Bytes bytes);
SharedBytes textInMemory(std::string_view text);

} // namespace ckpt
