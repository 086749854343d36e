#include "model/codecs/numpy/record_field.h"

#include <algorithm>

namespace ckpt::numpy {
namespace {

/// A view cannot serve: its steps count elements, and a packed record need not be a whole number of them.
class FieldBytes final : public ByteSource {
public:
    FieldBytes(SharedBytes records, std::uint64_t recordSize, ByteRange field)
        : m_records(std::move(records)), m_recordSize(recordSize), m_field(field)
    {
    }

    std::uint64_t size() const override { return m_records->size() / m_recordSize * m_field.size; }
    bool seeksCheaply() const override { return m_records->seeksCheaply(); }

private:
    /// Where a byte of the field lies among the records.
    std::uint64_t placeOf(std::uint64_t offset) const
    {
        return offset / m_field.size * m_recordSize + m_field.offset + offset % m_field.size;
    }

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const std::uint64_t mostAtOnce = std::max<std::uint64_t>(128 * kibibyte / m_recordSize, 1) * m_field.size;
        Bytes block;
        while (!out.empty()) {
            const std::size_t count = std::min<std::uint64_t>(out.size(), mostAtOnce - offset % m_field.size);
            block.resize(placeOf(offset + count - 1) + 1 - placeOf(offset));
            m_records->read(placeOf(offset), block);
            std::size_t run = m_field.size - offset % m_field.size;
            for (std::size_t from = 0, to = 0; to < count; run = m_field.size) {
                std::memcpy(&out[to], &block[from], std::min(run, count - to));
                from += run + m_recordSize - m_field.size;
                to += run;
            }
            offset += count;
            out = out.subspan(count);
        }
    }

    SharedBytes m_records;
    std::uint64_t m_recordSize;
    ByteRange m_field;
};

} // namespace

SharedBytes fieldOfRecords(SharedBytes records, std::uint64_t recordSize, ByteRange field)
{
    return std::make_shared<FieldBytes>(std::move(records), recordSize, field);
}

} // namespace ckpt::numpy
