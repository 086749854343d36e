#pragma once

#include "model/codecs/compression/decoder.h"
#include "model/layouts/assembly/json_file.h"

namespace ckpt::layouts::orbax {

/// What `.zarray` of Zarr 2, or `zarr.json` of Zarr 3, says of an array.
struct ZarrDescription {
    /// In Zarr 3 the value of a key can be several chunks, with an index of their places.
    struct Index {
        bool isAtStart = false;
        bool hasChecksum = false;
    };

    Shape shape{};
    DType dtype = DType::Unknown;
    Shape keyShape{};   ///< The box that one key holds.
    Shape chunkShape{}; ///< The box that is compressed as one. Those at the edges are padded to it.
    std::optional<Index> index{};
    std::optional<Compression> compression{};
    std::endian byteOrder = std::endian::little;
    bool isColumnMajor = false;
    bool fillsWithZeros = false; ///< A writer may then leave out a chunk of zeros.
    std::string keyStart{};
    std::string separator = ".";
    std::string obstacle{}; ///< What it uses that is not decoded here.

    /// These throw for a description that makes no sense.
    static ZarrDescription ofVersion2(const Json& json);
    static ZarrDescription ofVersion3(const Json& json);

    /// Below the array's name, for a position in the grid of keys.
    std::string keyAt(const Shape& position) const;
};

} // namespace ckpt::layouts::orbax
