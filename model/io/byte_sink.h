#pragma once

#include "model/io/byte_source.h"

#include <type_traits>

namespace ckpt {

/// Where a writer puts its bytes. Any call may throw: the disk can fill up, and the user can cancel.
class ByteSink {
public:
    ByteSink() = default;
    ByteSink(const ByteSink&) = delete;
    ByteSink& operator=(const ByteSink&) = delete;
    virtual ~ByteSink() = default;

    /// The bytes written so far, and so the offset of the next one.
    virtual std::uint64_t size() const = 0;

    virtual void write(ByteSpan bytes) = 0;

    /// Replaces bytes that were already written, for a length or checksum that is known only afterwards.
    virtual void overwrite(std::uint64_t offset, ByteSpan bytes) = 0;

    /// Appends a range by sharing its blocks on disk, as XFS, Btrfs and ZFS can. False, with nothing written, where
    /// that cannot be done. It needs the range to keep its offset within a `sharedBlockSize`.
    virtual bool clone(const ByteSource& /*source*/, ByteRange /*range*/) { return false; }
    static constexpr std::uint64_t sharedBlockSize = 4 * kibibyte;

    void writeText(std::string_view text) { write(asBytes(text)); }
    void writeZeros(std::uint64_t count);

    /// Little-endian. The type must be spelled out, since it is the field's width.
    template <typename Number>
    void writeNumber(std::type_identity_t<Number> number)
    {
        write(std::as_bytes(std::span(&number, 1)));
    }

    /// Clones, or streams in blocks, so the source can be of any size.
    void copy(const ByteSource& source, ByteRange range);
    void copy(const ByteSource& source) { copy(source, {0, source.size()}); }
};

/// Collects a header or a message.
class MemorySink final : public ByteSink {
public:
    std::uint64_t size() const override { return m_bytes.size(); }
    void write(ByteSpan bytes) override;
    void overwrite(std::uint64_t offset, ByteSpan bytes) override;

    ByteSpan bytes() const { return m_bytes; }
    Bytes take() { return std::move(m_bytes); }

private:
    Bytes m_bytes;
};

} // namespace ckpt
