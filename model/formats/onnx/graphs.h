#pragma once

#include "model/formats/contract/late_group.h"
#include "model/formats/onnx/tensors.h"

#include <set>

namespace ckpt::onnx {

/// Finds the tensors of graphs and functions. Damage costs the node or the initializer that it is in.
class GraphReader {
public:
    GraphReader(protobuf::Reader& reader, TensorMaker& tensors, CheckpointBuilder& builder)
        : m_reader(reader), m_tensors(tensors), m_builder(builder)
    {
    }

    void readGraph(const protobuf::Field& graph, LateGroup& group);
    void readFunction(const protobuf::Field& function, LateGroup& functions);

private:
    /// What the attributes of a node need to know of it.
    struct Operation {
        std::string name{}; ///< Its first output, since that is unique and the node's own name is optional.
        std::string type{};
        bool isClassical = false; ///< Of ai.onnx.ml, whose models have their weights in lists of floats.
    };

    void survive(const std::function<void()>& read);
    void readNode(const protobuf::Message& node, LateGroup& group);
    void readAttribute(const protobuf::Message& attribute, const Operation& operation, LateGroup& group);

    // With no `name`, the tensor's own is taken.
    void addDense(const TensorRecord& record, const std::string& name, LateGroup& group);
    void addSparse(const protobuf::Field& sparse, const std::string& name, LateGroup& group);
    void addName(const std::string& name, TensorId tensor, LateGroup& group);

    protobuf::Reader& m_reader;
    TensorMaker& m_tensors;
    CheckpointBuilder& m_builder;
    std::size_t m_depth = 0;
    std::set<std::pair<NodeId, std::string>> m_names;
};

} // namespace ckpt::onnx
