#include "model/codecs/compression/decompressed.h"

#include "model/core/limits.h"
#include "model/io/error.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

namespace ckpt {
namespace {

/// Decoders that stopped in mid-stream, so that the next read carries on instead of starting over.
///
/// All streams share one cache, which bounds the memory however many compressed tensors are open.
class DecoderCache {
public:
    /// Never destroyed: a detached job may still be reading while the program exits.
    static DecoderCache& instance()
    {
        static auto* const cache = new DecoderCache;
        return *cache;
    }

    /// The one that has come furthest without passing `offset`.
    std::unique_ptr<Decoder> take(const ByteSource* stream, std::uint64_t offset)
    {
        const std::scoped_lock lock(m_mutex);
        auto best = m_entries.end();
        for (auto entry = m_entries.begin(); entry != m_entries.end(); ++entry) {
            if (entry->stream == stream && entry->decoder->produced() <= offset &&
                (best == m_entries.end() || entry->decoder->produced() > best->decoder->produced()))
                best = entry;
        }
        if (best == m_entries.end())
            return nullptr;
        std::unique_ptr<Decoder> decoder = std::move(best->decoder);
        m_entries.erase(best);
        if (m_entries.empty())
            m_capacity = usualCapacity;
        return decoder;
    }

    void put(const ByteSource* stream, std::unique_ptr<Decoder> decoder)
    {
        Entry oldest; // Freed after the lock, since it may hold the last reference to another stream.
        const std::scoped_lock lock(m_mutex);
        m_entries.push_back({stream, std::move(decoder)});
        if (m_entries.size() > m_capacity) {
            oldest = std::move(m_entries.front());
            m_entries.erase(m_entries.begin());
        }
    }

    /// A tensor in compressed chunks reads a row from each in turn. With too few decoders, every row would start its
    /// chunk over.
    void makeRoomForOneMore()
    {
        const std::scoped_lock lock(m_mutex);
        m_capacity = std::min(m_capacity + 1, largestCapacity);
    }

    void forget(const ByteSource* stream)
    {
        while (take(stream, UINT64_MAX)) {
        }
    }

private:
    struct Entry {
        const ByteSource* stream = nullptr;
        std::unique_ptr<Decoder> decoder;
    };

    static constexpr std::size_t usualCapacity = 64;
    static constexpr std::size_t largestCapacity = 4096;

    std::mutex m_mutex;
    std::size_t m_capacity = usualCapacity;
    std::vector<Entry> m_entries;
};

class Decompressed final : public ByteSource {
public:
    Decompressed(Compression compression, SharedBytes compressed, std::uint64_t size, bool mayGoOn)
        : m_compression(compression), m_compressed(std::move(compressed)), m_size(size), m_mayGoOn(mayGoOn)
    {
        limits::expansion.enforce(size / std::max<std::uint64_t>(m_compressed->size(), 1));
    }
    ~Decompressed() override { DecoderCache::instance().forget(this); }

    std::uint64_t size() const override { return m_size; }
    bool seeksCheaply() const override { return false; }

private:
    static void fill(Decoder& decoder, std::span<std::byte> out)
    {
        if (decoder.decode(out) < out.size())
            throw Error(ErrorKind::Malformed, "The compressed data holds fewer bytes than the file says.");
    }

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        std::unique_ptr<Decoder> decoder = DecoderCache::instance().take(this, offset);
        const bool carriesOn = m_endOfLastRead.exchange(offset + out.size()) == offset && offset > 0;
        if (!decoder && carriesOn)
            DecoderCache::instance().makeRoomForOneMore();
        if (!decoder)
            decoder = Decoder::create(m_compression, m_compressed);
        for (Bytes skipped; decoder->produced() < offset;) {
            skipped.resize(std::min(offset - decoder->produced(), 64 * kibibyte));
            fill(*decoder, skipped);
        }
        fill(*decoder, out);

        // Asking for one byte more makes the decoder verify the stream's own checksum.
        std::array<std::byte, 1> beyond = {};
        if (decoder->produced() < m_size)
            DecoderCache::instance().put(this, std::move(decoder));
        else if (!m_mayGoOn && decoder->decode(beyond) > 0)
            throw Error(ErrorKind::Malformed, "The compressed data holds more bytes than the file says.");
    }

    Compression m_compression;
    SharedBytes m_compressed;
    std::uint64_t m_size;
    bool m_mayGoOn;
    mutable std::atomic<std::uint64_t> m_endOfLastRead = 0;
};

class KeptEnds final : public ByteSource {
public:
    KeptEnds(SharedBytes whole, Bytes head, Bytes tail)
        : m_whole(std::move(whole)), m_head(std::move(head)), m_tail(std::move(tail))
    {
    }

    std::uint64_t size() const override { return m_whole->size(); }
    bool seeksCheaply() const override { return m_tail.size() == size(); }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        if (offset + out.size() <= m_head.size())
            std::ranges::copy(std::span(m_head).subspan(offset, out.size()), out.begin());
        else if (size() - offset <= m_tail.size())
            std::ranges::copy(std::span(m_tail).last(size() - offset).first(out.size()), out.begin());
        else
            m_whole->read(offset, out);
    }

    SharedBytes m_whole;
    Bytes m_head;
    Bytes m_tail;
};

class Unshuffled final : public ByteSource {
public:
    Unshuffled(SharedBytes shuffled, std::size_t elementSize)
        : m_shuffled(std::move(shuffled)), m_elementSize(elementSize)
    {
    }

    std::uint64_t size() const override { return m_shuffled->size(); }
    bool seeksCheaply() const override { return m_shuffled->seeksCheaply(); }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const std::uint64_t planeSize = size() / m_elementSize;
        const std::uint64_t shuffledEnd = planeSize * m_elementSize; // Bytes short of an element stay where they are.
        const std::uint64_t end = std::min(offset + out.size(), shuffledEnd);
        Bytes plane;
        for (std::size_t byte = 0; byte < m_elementSize && offset < end; ++byte) {
            const std::uint64_t first = (offset + m_elementSize - 1 - byte) / m_elementSize;
            plane.resize((end + m_elementSize - 1 - byte) / m_elementSize - first);
            m_shuffled->read(byte * planeSize + first, plane);
            for (std::size_t i = 0; i < plane.size(); ++i)
                out[(first + i) * m_elementSize + byte - offset] = plane[i];
        }
        const std::uint64_t tail = std::max(offset, end);
        m_shuffled->read(tail, out.subspan(tail - offset));
    }

    SharedBytes m_shuffled;
    std::size_t m_elementSize;
};

} // namespace

SharedBytes decompressed(Compression compression, SharedBytes compressed, std::uint64_t size)
{
    return std::make_shared<Decompressed>(compression, std::move(compressed), size, false);
}

SharedBytes decompressedPart(Compression compression, SharedBytes compressed, ByteRange range)
{
    return slice(std::make_shared<Decompressed>(compression, std::move(compressed), range.end(), true), range);
}

SharedBytes decompressedArchive(Compression compression, SharedBytes compressed, const std::stop_token& stop)
{
    constexpr std::size_t kept = 128 * kibibyte;
    const std::unique_ptr<Decoder> decoder = Decoder::create(compression, compressed);
    Bytes head;
    Bytes before;
    Bytes last;
    do {
        throwIfCancelled(stop);
        std::swap(before, last);
        last.resize(kept);
        last.resize(decoder->decode(last));
        if (head.empty())
            head = last;
    } while (last.size() == kept);
    before.insert(before.end(), last.begin(), last.end());
    return std::make_shared<KeptEnds>(decompressed(compression, std::move(compressed), decoder->produced()),
                                      std::move(head), std::move(before));
}

SharedBytes unshuffled(SharedBytes shuffled, std::size_t elementSize)
{
    if (elementSize < 2 || elementSize > shuffled->size())
        return shuffled;
    return std::make_shared<Unshuffled>(std::move(shuffled), elementSize);
}

} // namespace ckpt
