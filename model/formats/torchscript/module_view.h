#pragma once

#include "model/formats/torch_bundle/bundle.h"

namespace ckpt::torchscript {

using pytorch::Bundle;
using pytorch::Graph;
using pytorch::Kind;
using pytorch::Object;

/// A module's entries, arranged as `torch.nn.Module` keeps them. The tree then shows it like a pickled one.
class ModuleView {
public:
    explicit ModuleView(Graph& graph);

    /// A parameter, a buffer or a submodule.
    void addState(Object& name, Object& value) { m_graph.insert(m_state, name, value); }
    void addAttribute(Object& name, Object& value) { m_graph.insert(m_attributes, name, value); }

    /// The code calls them CONSTANTS.c0 and so on. In a frozen module they are the weights.
    void addConstants(const std::map<std::size_t, Object*>& constants, bool areWeights);

    python::Instance instance(std::string typeName) const
    {
        return {.typeName = std::move(typeName), .state = &m_attributes};
    }

private:
    Graph& m_graph;
    Object& m_state;
    Object& m_attributes;
};

} // namespace ckpt::torchscript
