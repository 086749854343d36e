#pragma once

#include "model/core/checkpoint_builder.h"
#include "model/encodings/floats.h"
#include "model/formats/tflite/flat_file.h"

namespace ckpt::tflite {

struct ElementType;

/// Makes tensors of the tables that describe constants. Quantized, sparse and narrow ones are decoded to float32.
class Weights {
public:
    /// `buffers` says where the values of each lie. One that damage took has no range.
    Weights(SharedBytes file, FlatFile& flat, std::span<const std::optional<ByteRange>> buffers,
            CheckpointBuilder& builder)
        : m_file(std::move(file)), m_flat(flat), m_buffers(buffers), m_builder(builder)
    {
    }

    /// Empty for a tensor that is computed when the model runs.
    ByteRange valuesOf(const Table& tensor) const;

    /// `siblings` are the tables of all tensors in its subgraph.
    TensorId add(const Table& tensor, std::span<const std::uint64_t> siblings);

    /// The bytes of a buffer whose type and shape are not known.
    TensorId addBytes(ByteRange range);

private:
    /// A tensor on its way from codes to weights.
    struct Decoding {
        Shape shape;
        encodings::Floats floats{};
        Packing packing{};
    };

    TensorView viewOf(ByteRange range, DType dtype, Shape shape);
    encodings::Floats codesIn(const TensorView& view, const ElementType& type) const;
    encodings::Floats addArray(ByteRange range, DType dtype, Decoding& decoding);
    void spread(const Table& sparsity, std::uint64_t valueCount, Decoding& decoding);
    void scale(const Table& quantization, Decoding& decoding);
    void scaleBlocks(const Table& blocks, std::span<const std::uint64_t> siblings, Decoding& decoding);
    TensorId addDecoded(Decoding decoding, std::int32_t axis);
    bool haveEqualBytes(const Packing::Array& a, const Packing::Array& b);
    TensorId addUnsupported(ByteRange range, Shape shape, std::string typeName, const std::string& why);

    SharedBytes m_file;
    FlatFile& m_flat;
    std::span<const std::optional<ByteRange>> m_buffers;
    CheckpointBuilder& m_builder;
    std::map<std::pair<std::uint64_t, std::uint64_t>, StorageId> m_storages;
    std::map<std::tuple<StorageId, Shape, std::string, std::int32_t>, TensorId> m_decoded;
    Budget m_compared{limits::headerBytes};
};

bool holdsStrings(const Table& tensor);

} // namespace ckpt::tflite
