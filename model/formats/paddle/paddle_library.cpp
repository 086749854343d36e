#include "model/formats/paddle/paddle_library.h"

#include "model/core/text.h"
#include "model/core/words.h"

#include <algorithm>

namespace ckpt::paddle {
namespace {

using python::Kind;
using python::Object;

constexpr std::string_view nameTableKey = "StructuredToParameterName@@";

bool makesArray(const Object& object)
{
    return python::isFrom(object.callee(), "numpy", "_reconstruct");
}

/// The array of a tensor that was saved with its name, also where a cut came before the tuple was made.
Object& arrayIn(const Object& object)
{
    const bool isCut = object.is(Kind::Unfinished);
    if (!python::isBuiltin(isCut ? object.item(0) : object.callee(), "tuple"))
        return Object::missing();
    const python::Graph::Objects pair = isCut ? object.items().subspan(1) : object.argument(0).items();
    return pair.size() == 2 && pair[0]->isString() && makesArray(*pair[1]) ? *pair[1] : Object::missing();
}

/// An optimizer names its state after a parameter and an accumulator: "linear_0.w_0_moment1_0".
bool isAccumulator(std::string_view key)
{
    const Vocabulary accumulators = {"_moment",     "_velocity_", "_pow_acc_",    "_mean_square_",
                                     "_mean_grad_", "_inf_norm_", "_avg_squared_"};
    return std::ranges::any_of(accumulators, [&](std::string_view part) { return contains(key, part); });
}

bool holdsOnlyAccumulators(const Object& root)
{
    bool hasAny = false;
    for (const Object::Entry& entry : root.entries()) {
        const std::string_view key = entry.key->text();
        if (isAccumulator(key))
            hasAny = true;
        else if (!isAmong(key, {nameTableKey, "LR_Scheduler", "master_weights"}))
            return false;
    }
    return hasAny;
}

} // namespace

std::optional<FormatInfo> PaddleLibrary::formatOf(const python::Graph& graph, const Object& root,
                                                  const std::string& path)
{
    // The table comes last, so a cut file has only its name to tell by. So has the save of a static program.
    const std::string extension = extensionOf(path);
    const auto isNamedArray = [](const Object* call) { return arrayIn(*call).exists(); };
    if (!root.find(nameTableKey) && !isAmong(extension, {".pdparams", ".pdopt"}) &&
        std::ranges::none_of(graph.calls(), isNamedArray))
        return std::nullopt;
    return FormatInfo{
        .id = "paddle", .name = "Paddle", .holdsOptimizerState = extension == ".pdopt" || holdsOnlyAccumulators(root)};
}

PaddleLibrary::PaddleLibrary(python::Context& context, python::NumpyLibrary& numpy, Object& root)
    : m_context(context), m_numpy(numpy), m_root(root)
{
    numpy.takeUInt16AsBFloat16();
    std::unordered_map<std::string_view, Object*> byKey;
    for (const Object::Entry& entry : root.get(nameTableKey).entries())
        byKey.emplace(entry.key->text(), entry.value);
    for (const Object::Entry& entry : root.entries()) {
        if (const auto name = byKey.find(entry.key->text()); name != byKey.end())
            m_programNames.emplace(entry.value, name->second);
    }
}

bool PaddleLibrary::isTensor(const Object& object) const
{
    return m_numpy.isTensor(arrayIn(object));
}

TensorId PaddleLibrary::addTensor(Object& tensor)
{
    return m_numpy.addTensor(arrayIn(tensor));
}

void PaddleLibrary::fill(python::Graph::Objects names, const TensorReader& values, const Placement& placement)
{
    python::Graph& graph = m_context.graph;
    for (Object* name : names) {
        Object& array = arrayIn(*name);
        m_numpy.fill(std::array{&array}, values, placement);
        if (name->is(Kind::Unfinished))
            name->become(graph.call(name->item(0), graph.tuple({&graph.tuple({&name->item(1), &array})})));
    }
}

void PaddleLibrary::markNameTable()
{
    const Checkpoint& tree = m_context.builder.draft();
    if (const std::optional<NodeId> table = tree.childNamed(rootNode, nameTableKey)) {
        for (const NodeId id : tree.subtree(*table))
            m_context.builder.setRole(id, NodeRole::Metadata);
    }
    for (const TensorId id : tree.tensorIds())
        m_hasBFloat16 = m_hasBFloat16 || tree.tensor(id).dtype() == DType::BFloat16;
}

void PaddleLibrary::updateNameTable()
{
    python::Graph& graph = m_context.graph;
    Object& table = graph.collection(Kind::Dict);
    for (const Object::Entry& entry : m_root.entries()) {
        const auto known = m_programNames.find(entry.value);
        if (known != m_programNames.end() || (entry.key->isString() && makesArray(*entry.value)))
            graph.insert(table, entry.key->share(), known == m_programNames.end() ? *entry.key : *known->second);
    }
    if (Object::Entry* old = m_root.find(nameTableKey))
        old->value = &table;
    else if (m_hasBFloat16 && !table.entries().empty()) // Under another file name, nothing else would tell.
        graph.insert(m_root, graph.word(nameTableKey), table);
}

} // namespace ckpt::paddle
