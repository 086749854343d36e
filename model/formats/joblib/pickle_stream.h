#pragma once

#include "model/codecs/compression/compressed_file.h"
#include "model/formats/contract/format.h"

namespace ckpt::joblib {

/// The pickles of a file, with any of joblib's compressions undone.
struct PickleStream {
    SharedBytes bytes;
    const Compressor* compressor = nullptr;

    /// Of the compressed data. Unless it is a cut, any of the bytes may be wrong.
    std::optional<Finding> damage{};
    std::optional<Finding> trailingBytes{}; ///< After the compressed data.

    static PickleStream of(const SharedBytes& file, const std::stop_token& stop);
};

/// Enough to tell its format by. Empty if the file is not compressed as joblib would do it.
std::optional<Input> decompressedStartOf(const Input& input);

} // namespace ckpt::joblib
