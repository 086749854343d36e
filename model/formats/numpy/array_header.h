#pragma once

#include "model/codecs/numpy/element_type.h"
#include "model/core/tensor.h"
#include "model/io/byte_source.h"

namespace ckpt::numpy {

/// The start of an .npy file: a signature, a version, a length, and a Python dictionary of that length.
struct ArrayHeader {
    static constexpr std::string_view signature = "\x93NUMPY";

    std::string typeString{}; ///< Empty for records, whose type is a list of fields.
    bool isFortranOrder = false;
    Shape shape{};
    std::uint64_t size = 0; ///< In bytes, and so the offset of the values.
    std::uint64_t elementSize = 0;
    bool holdsObjects = false; ///< As its elements, or as a field of its records. The values are then a pickle.

    /// Throws for one that is cut or damaged.
    static ArrayHeader read(const ByteSource& file);

    /// Padded so that the values are aligned.
    std::string toBytes() const;
};

} // namespace ckpt::numpy
