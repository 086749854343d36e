#include "model/formats/torchscript/module_view.h"

namespace ckpt::torchscript {

ModuleView::ModuleView(Graph& graph)
    : m_graph(graph), m_state(graph.collection(Kind::Dict)), m_attributes(graph.collection(Kind::Dict))
{
    for (const std::string_view name : python::moduleRegisters)
        addAttribute(graph.word(name),
                     name == python::moduleRegisters.front() ? m_state : graph.collection(Kind::Dict));
}

void ModuleView::addConstants(const std::map<std::size_t, Object*>& constants, bool areWeights)
{
    if (constants.empty())
        return;
    Object& named = m_graph.collection(Kind::Dict);
    for (const auto& [number, constant] : constants)
        m_graph.insert(named, m_graph.text("c" + std::to_string(number)), *constant);
    m_graph.insert(areWeights ? m_state : m_attributes, m_graph.word("CONSTANTS"), named);
}

} // namespace ckpt::torchscript
