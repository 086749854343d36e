#pragma once

#include "model/core/finding.h"
#include "model/core/limits.h"
#include "model/io/cursor.h"
#include "model/io/error.h"

#include <iterator>

/// Protocol buffers, read in place. protozero's own reader needs a whole message in memory, with lengths of 32 bits.
namespace ckpt::protobuf {

enum class WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };

std::uint64_t readVarint(Cursor& cursor);

struct Field;
class Message;

/// What the messages of one source share. It must outlive them.
class Reader {
public:
    explicit Reader(SharedBytes source, std::stop_token stop = {})
        : m_source(std::move(source)), m_cursor(*m_source), m_stop(std::move(stop))
    {
    }

    const SharedBytes& source() const { return m_source; }

    /// The message that is the whole source. Nothing states its length, so its last field may reach past the end.
    Message root();

    /// Runs `parse`, and returns the damage that stopped it. Equal kinds of damage have equal messages.
    std::optional<Finding> damageIn(const auto& parse)
    {
        try {
            parse();
            return std::nullopt;
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            return findingFor(error);
        }
    }

    /// Says that the source is too short for the fields that have been met.
    Finding cutShort() const;

private:
    friend struct Field;
    friend class Message;

    Finding findingFor(const Error& error) const;

    SharedBytes m_source;
    Cursor m_cursor;
    std::stop_token m_stop;
    std::uint64_t m_furthestEnd = 0;
    Budget m_text{limits::textBytes};
};

/// Each accessor throws `ErrorKind::Malformed` for a field of another wire type.
struct Field {
    Reader* reader = nullptr;
    std::uint32_t number = 0;
    WireType type = WireType::Varint;
    std::uint64_t start = 0; ///< Of its tag.
    ByteRange payload{};     ///< In a cut source it may reach past the end.
    std::uint64_t bits = 0;  ///< Of any type but `Sized`.

    std::uint64_t asNumber() const;
    std::uint64_t asCount() const; ///< A signed number that must not be negative.
    ByteRange asRange() const;
    std::string asText() const;
    Message asMessage() const;
};

/// A range of fields. Those before any damage are given, the one that a cut goes through among them; then it throws.
class Message {
public:
    class Iterator {
    public:
        explicit Iterator(const Message& message) : m_message(message) { ++*this; }

        const Field& operator*() const { return *m_field; }
        Iterator& operator++();
        bool operator==(std::default_sentinel_t /*end*/) const { return !m_field; }

    private:
        const Message& m_message;
        std::optional<Field> m_field;
    };

    Message(Reader& reader, ByteRange range) : m_reader(&reader), m_range(range) {}

    Iterator begin() const { return Iterator(*this); }
    static std::default_sentinel_t end() { return {}; }

    /// The first field with this number, for one that is not repeated.
    std::optional<Field> find(std::uint32_t number) const;

    // An absent field has its type's default.
    std::uint64_t numberAt(std::uint32_t number) const;
    std::string textAt(std::uint32_t number) const;
    Message messageAt(std::uint32_t number) const;

    /// Calls `visit` with each field of that number.
    void forEach(std::uint32_t number, const auto& visit) const
    {
        for (const Field& field : *this) {
            if (field.number == number)
                visit(field);
        }
    }

    /// The field whose tag is at `position`, or none at the end.
    std::optional<Field> fieldAt(std::uint64_t position) const;

private:
    Reader* m_reader;
    ByteRange m_range;
};

} // namespace ckpt::protobuf
