#pragma once

#include "model/codecs/pickle/number_list.h"

#include <optional>

namespace ckpt::pickle {

enum class Kind : std::uint8_t {
    Missing, ///< What a look-up gives when there is nothing, so that look-ups can be chained.
    None,
    Bool,
    Integer,
    Real,
    // Literals.
    Text,      ///< In UTF-8.
    OldString, ///< Python 2's str, which served for both text and bytes.
    ByteString,
    ByteArray,
    InlineBytes,   ///< The values of a joblib array, which no opcode makes.
    BigInteger,    ///< Over 64 bits, in little-endian two's complement.
    DecimalDigits, ///< The same, as protocol 0 spells it.
    // Containers.
    Tuple,
    FrozenSet,
    List,
    Set,
    Dict,
    // What only running Python could resolve.
    Global,
    Extension, ///< A global that goes by a number.
    Call,
    PersistentId,
    OutOfBandBuffer,
    Unfinished, ///< The pickle broke off while making this. Its items are what had been read for it.
    NumberList, ///< A list that is too long for an object for each number. It has `numbers`, and no items.
};

enum class CallStyle : std::uint8_t { Reduce, NewObject, OldInstance };

/// One node of the inert graph that a pickle describes. A `Graph` makes and owns them.
///
/// Every accessor can be used on every kind, and gives nothing where it does not apply.
class Object {
public:
    struct Entry {
        Object* key;
        Object* value;
    };

    /// What is put into an object after it was made. Only this can lead back to the object itself.
    struct Contents {
        std::vector<Object*> items;
        std::vector<Entry> entries;
        std::vector<Object*> states;
        std::vector<Object*> effects; ///< Calls that are made for their effect, such as a state setter's.
    };

    /// Longer literals stay in their source until they are asked for.
    static constexpr std::size_t longestLoaded = 256;

    static Object& missing();

    Kind kind() const { return m_kind; }
    bool is(Kind kind) const { return m_kind == kind; }
    bool exists() const { return !is(Kind::Missing); }
    bool isLiteral() const { return m_kind >= Kind::Text && m_kind <= Kind::DecimalDigits; }
    bool isString() const { return is(Kind::Text) || is(Kind::OldString); }
    bool isSequence() const { return is(Kind::Tuple) || is(Kind::List); }

    /// Of an integer, a truth value or an extension.
    std::optional<std::int64_t> integer() const;
    std::optional<double> real() const;

    /// Of a short literal, or a global's "module.name".
    std::string_view text() const;

    /// Of a literal of any length.
    SharedBytes bytes() const;
    std::uint64_t byteCount() const { return isLiteral() ? m_literal->range.size : 0; }

    /// Where a literal's bytes lie in `source`, if they lie there as they are.
    std::optional<ByteRange> rangeIn(const ByteSource& source) const;

    /// The two halves of a global.
    std::string_view module() const { return is(Kind::Global) ? text().substr(0, m_moduleSize) : ""; }
    std::string_view name() const { return is(Kind::Global) ? text().substr(m_moduleSize + 1U) : ""; }

    std::span<Object* const> items() const;
    Object& item(std::size_t index) const { return index < items().size() ? *items()[index] : missing(); }

    SharedNumberList numbers() const { return is(Kind::NumberList) ? *m_numbers : nullptr; }

    std::span<Entry> entries() const { return m_contents ? m_contents->entries : std::span<Entry>(); }

    /// The entry with a string as its key. The search is linear.
    Entry* find(std::string_view key) const;
    Object& get(std::string_view key) const;

    CallStyle callStyle() const { return m_callStyle; }
    Object& callee() const { return part(Kind::Call, 0); }
    Object& arguments() const { return part(Kind::Call, 1); }
    Object& argument(std::size_t index) const { return arguments().item(index); }
    Object& keywords() const { return part(Kind::Call, 2); }

    /// What a persistent id holds.
    Object& id() const { return part(Kind::PersistentId, 0); }

    /// What `__setstate__` would get, which by default is the dictionary of attributes.
    Object& state() const { return m_contents && !m_contents->states.empty() ? *m_contents->states.back() : missing(); }

    /// Null until something is put in.
    Contents* contents() const { return m_contents; }

    /// An object that is used twice must say so, or it is written as two.
    bool isShared() const { return m_isShared; }
    Object& share();

    /// Takes the place of this object wherever it is used.
    void become(const Object& other);

private:
    friend class Graph;

    struct Literal {
        std::string_view loaded;
        const SharedBytes* source; ///< Null where `loaded` is all that there is.
        ByteRange range;
    };

    bool hasParts() const;
    Object& part(Kind kind, std::size_t index) const
    {
        return is(kind) && index < m_size ? *m_parts[index] : missing();
    }

    Kind m_kind = Kind::Missing;
    CallStyle m_callStyle = CallStyle::Reduce;
    bool m_isShared = false;
    std::uint8_t m_moduleSize = 0;
    std::uint32_t m_size = 0;

    // A checkpoint of 100,000 tensors has a million objects, so each is kept to three words.
    union {
        std::int64_t m_integer = 0;
        double m_real;
        const char* m_name;
        const Literal* m_literal;
        Object* const* m_parts;
        const SharedNumberList* m_numbers;
    };
    Contents* m_contents = nullptr;
};

} // namespace ckpt::pickle
