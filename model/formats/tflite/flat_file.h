#pragma once

#include "model/core/limits.h"
#include "model/io/cursor.h"

#include <optional>
#include <stop_token>

/// FlatBuffers, read in place. Its own library needs the whole file in memory, weights included, and refuses a cut one.
namespace ckpt::tflite {

class Table;

class FlatFile {
public:
    FlatFile(const ByteSource& bytes, std::stop_token stop) : m_cursor(bytes), m_stop(std::move(stop)) {}

    Table root();
    Table tableAt(std::uint64_t position);

    template <typename Number>
    Number numberAt(std::uint64_t position)
    {
        return load<Number>(take({position, sizeof(Number)}));
    }

    /// The bytes stay valid until the next call.
    ByteSpan take(ByteRange range);

    /// Notes that the file should hold these bytes, without reading them.
    void expect(ByteRange range);

    /// The least size of the file, by all that has been asked for.
    std::uint64_t reach() const { return m_reach; }

private:
    Cursor m_cursor;
    std::stop_token m_stop;
    std::uint64_t m_reach = 0;

    // Offsets can lead to one table from many places.
    Budget m_tables{limits::nodes};
    Budget m_taken{limits::headerBytes};
};

/// A field is named by its position in the schema. An absent one is 0 or empty.
class Table {
public:
    Table(FlatFile& file, std::uint64_t position);

    template <typename Number>
    Number number(auto field) const
    {
        const std::optional<std::uint64_t> place = placeOf(static_cast<std::size_t>(field));
        return place ? m_file->numberAt<Number>(*place) : Number();
    }

    std::optional<Table> table(auto field) const
    {
        const std::optional<std::uint64_t> target = targetOf(static_cast<std::size_t>(field));
        return target ? std::optional(m_file->tableAt(*target)) : std::nullopt;
    }

    /// Where the items of a vector lie. They are not read, and may be cut off.
    ByteRange vector(auto field, std::size_t itemSize) const
    {
        return vectorAt(targetOf(static_cast<std::size_t>(field)), itemSize);
    }

    std::string text(auto field) const { return textIn(vector(field, 1)); }
    std::vector<std::int32_t> integers(auto field) const { return integersIn(vector(field, sizeof(std::int32_t))); }

    /// The positions of a vector's tables.
    std::vector<std::uint64_t> tables(auto field) const { return targetsIn(vector(field, sizeof(std::uint32_t))); }

private:
    std::optional<std::uint64_t> placeOf(std::size_t field) const;
    std::optional<std::uint64_t> targetOf(std::size_t field) const;
    ByteRange vectorAt(std::optional<std::uint64_t> position, std::size_t itemSize) const;
    std::string textIn(ByteRange range) const;
    std::vector<std::int32_t> integersIn(ByteRange range) const;
    std::vector<std::uint64_t> targetsIn(ByteRange range) const;

    FlatFile* m_file;
    std::uint64_t m_position;
    std::vector<std::uint16_t> m_fieldOffsets;
};

} // namespace ckpt::tflite
