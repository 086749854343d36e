#pragma once

#include <cstdint>

/// The positions of the fields that are read, in each kind of table.
namespace ckpt::tflite {

enum class ModelField : std::uint8_t {
    Version = 0,
    OperatorCodes = 1,
    Subgraphs = 2,
    Description = 3,
    Buffers = 4,
    Metadata = 6
};
enum class SubgraphField : std::uint8_t { Tensors = 0, Operators = 3, Name = 4 };
enum class TensorField : std::uint8_t {
    Shape = 0,
    Type = 1,
    Buffer = 2,
    Name = 3,
    Quantization = 4,
    Sparsity = 6,
    ExternalBuffer = 10
};
enum class BufferField : std::uint8_t { Data, Offset, Size };
enum class MetadataField : std::uint8_t { Name, Buffer };
enum class OperatorCodeField : std::uint8_t { CustomName = 1 };
enum class OperatorField : std::uint8_t {
    Inputs = 1,
    Outputs = 2,
    Options = 4,
    CustomOptions = 5,
    OptionsOffset = 9,
    OptionsSize = 10
};
enum class QuantizationField : std::uint8_t { Scales = 2, ZeroPoints, DetailsKind, Details, Axis };
enum class BlockwiseField : std::uint8_t { Scales, ZeroPoints, BlockSize };
enum class SparsityField : std::uint8_t { Order, BlockedAxes, Levels };
enum class LevelField : std::uint8_t { IsCompressed, DenseSize, StartsKind, Starts, IndicesKind, Indices };
enum class IndexVectorField : std::uint8_t { Values };

} // namespace ckpt::tflite
