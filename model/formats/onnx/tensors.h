#pragma once

#include "model/formats/contract/side_files.h"
#include "model/formats/onnx/tensor_record.h"

namespace ckpt::onnx {

/// Turns records into tensors, wherever and however their values are stored.
class TensorMaker {
public:
    TensorMaker(const Input& input, protobuf::Reader& reader, CheckpointBuilder& builder)
        : m_reader(reader), m_builder(builder), m_sideFiles(input, builder, SideFiles::Links::IntoInputsFolder)
    {
    }

    // Damage makes a lost tensor.
    TensorId addDense(const TensorRecord& record);
    TensorId addSparse(const TensorRecord& values, const TensorRecord& indices, const Shape& shape);

    /// Call after the last tensor.
    void reportSideFiles() { m_sideFiles.reportFaults(); }

private:
    Tensor describe(const TensorRecord& record);
    Tensor describeNarrow(const TensorRecord& record, const ElementType& type);
    TensorView coordinatesOf(const TensorRecord& indices, const Shape& shape);
    StorageId addStorage(const TensorRecord& record, DataField field, std::size_t itemSize, std::uint64_t count);
    StorageId addExternal(const TensorRecord::External& external, std::uint64_t size);

    protobuf::Reader& m_reader;
    CheckpointBuilder& m_builder;
    SideFiles m_sideFiles;
    std::map<std::tuple<std::string, std::uint64_t, std::uint64_t>, StorageId> m_externals; ///< For ties.
};

} // namespace ckpt::onnx
