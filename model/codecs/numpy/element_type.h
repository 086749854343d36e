#pragma once

#include "model/core/dtype.h"

#include <bit>
#include <string>

namespace ckpt::numpy {

/// What one of NumPy's type strings says: "<f4", "|b1", ">i8", "<U12".
struct ElementType {
    DType dtype = DType::Unknown; ///< Also for text, dates, records, objects and long doubles.
    std::endian byteOrder = std::endian::little;
    char kind = 'V';        ///< NumPy's letter: 'f', 'U', 'O' and so on.
    std::uint64_t size = 0; ///< Of one element, in bytes.

    bool isText() const { return kind == 'U' || kind == 'S'; }

    /// The mark of byte order may be missing, as it is in pickles. Empty for anything but a type string.
    static std::optional<ElementType> parse(std::string_view text);
};

/// Little-endian. Empty for a dtype that NumPy lacks.
std::string typeStringOf(DType dtype);

} // namespace ckpt::numpy
