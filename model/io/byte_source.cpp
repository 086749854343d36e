#include "model/io/byte_source.h"

#include "model/io/error.h"

#include <algorithm>
#include <string>

namespace ckpt {
namespace {

class Slice final : public ByteSource {
public:
    Slice(SharedBytes whole, ByteRange range) : m_whole(std::move(whole)), m_range(range) {}

    std::uint64_t size() const override { return m_range.size; }
    bool seeksCheaply() const override { return m_whole->seeksCheaply(); }

    std::optional<PlaceInFile> placeInFile() const override
    {
        std::optional<PlaceInFile> place = m_whole->placeInFile();
        if (place)
            place->offset += m_range.offset;
        return place;
    }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        m_whole->read(m_range.offset + offset, out);
    }

    SharedBytes m_whole;
    ByteRange m_range;
};

class MemorySource final : public ByteSource {
public:
    explicit MemorySource(Bytes bytes) : m_bytes(std::move(bytes)) {}

    std::uint64_t size() const override { return m_bytes.size(); }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        std::memcpy(out.data(), m_bytes.data() + offset, out.size());
    }

    Bytes m_bytes;
};

} // namespace

void ByteSource::require(ByteRange range) const
{
    if (!contains(range))
        throw Error(ErrorKind::Truncated, "The data ends after " + std::to_string(size()) + " bytes, but " +
                                              std::to_string(range.size) + " bytes were expected at offset " +
                                              std::to_string(range.offset) + ".");
}

void ByteSource::read(std::uint64_t offset, std::span<std::byte> out) const
{
    require({offset, out.size()});
    if (!out.empty())
        readInside(offset, out);
}

Bytes ByteSource::read(ByteRange range) const
{
    require(range);
    Bytes bytes(range.size);
    read(range.offset, bytes);
    return bytes;
}

std::string ByteSource::readText(std::uint64_t most) const
{
    std::string text(std::min(most, size()), '\0');
    read(0, std::as_writable_bytes(std::span(text)));
    return text;
}

SharedBytes slice(SharedBytes whole, ByteRange range)
{
    range.offset = std::min(range.offset, whole->size());
    range.size = std::min(range.size, whole->size() - range.offset);
    return std::make_shared<Slice>(std::move(whole), range);
}

SharedBytes inMemory(Bytes bytes)
{
    return std::make_shared<MemorySource>(std::move(bytes));
}

SharedBytes textInMemory(std::string_view text)
{
    return inMemory({asBytes(text).begin(), asBytes(text).end()});
}

} // namespace ckpt
