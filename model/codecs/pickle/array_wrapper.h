#pragma once

#include "model/codecs/pickle/object.h"

namespace ckpt::pickle {

/// What joblib pickles in place of a NumPy array. The array follows the BUILD of its attributes, outside the opcodes.
/// Once its bytes are read, they are the object's one item.
class ArrayWrapper {
public:
    static constexpr std::uint8_t alignment = 16;

    /// Empty for any other object.
    static std::optional<ArrayWrapper> of(const Object& object);

    const Object& shape() const { return m_attributes.get("shape"); }
    const Object& dtype() const { return m_attributes.get("dtype"); }
    bool isFortran() const { return m_attributes.get("order").text() == "F"; }

    /// From joblib 1.2, a count and that much padding come before the bytes.
    bool isPadded() const { return m_attributes.get("numpy_array_alignment_bytes").is(Kind::Integer); }

    /// If so, a pickle of the array stands in place of the bytes.
    bool holdsObjects() const;

    /// Throws `ErrorKind::Malformed` if the attributes do not tell.
    std::uint64_t byteCount() const;

private:
    explicit ArrayWrapper(const Object& attributes) : m_attributes(attributes) {}

    const Object& m_attributes;
};

/// Whether `global` is joblib's class of this name. Other packages have had their own copies of joblib.
bool isJoblibClass(const Object& global, std::string_view name);

} // namespace ckpt::pickle
