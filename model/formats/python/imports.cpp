#include "model/formats/python/imports.h"

#include "model/core/text.h"
#include "model/formats/python/dangerous_calls.h"

#include <algorithm>

namespace ckpt::python {
namespace {

constexpr std::size_t mostListed = 200;
constexpr std::size_t mostDangerousImports = 5;

} // namespace

void Imports::collect(Graph& graph)
{
    for (const Object* global : graph.globals())
        m_names.emplace(global->text());
    for (std::string& danger : findDangers(graph)) {
        if (m_dangers.size() < mostDangerousImports && std::ranges::count(m_dangers, danger) == 0)
            m_dangers.push_back(std::move(danger));
    }
}

bool Imports::hasPackage(std::string_view package) const
{
    const std::string prefix = std::string(package) + ".";
    const auto next = m_names.lower_bound(prefix);
    return next != m_names.end() && next->starts_with(prefix);
}

void Imports::report(CheckpointBuilder& builder) const
{
    if (!m_dangers.empty())
        builder.report({.code = FindingCode::DangerousImport,
                        .message = "Loading this file in Python would " + join(m_dangers, "; and ") + ".",
                        .remedy = "Nothing was run here. Load it only if you trust its author. An export of the "
                                  "weights alone keeps the tensors and leaves the code behind.",
                        .cure = Cure::WeightsOnly});
    std::vector<std::string> all(m_names.size());
    std::ranges::transform(m_names, all.begin(), printable);
    if (!all.empty())
        builder.report({.code = FindingCode::PickleImports,
                        .message = "Loading this file in Python imports " + listInWords(all, mostListed) + "."});
}

} // namespace ckpt::python
