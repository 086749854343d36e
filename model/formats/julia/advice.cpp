#include "model/formats/julia/advice.h"

#include "model/codecs/julia/types.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

bool usesPackage(const Graph& graph, std::initializer_list<std::string_view> packages)
{
    return std::ranges::any_of(graph.objects(), [&](const Object& object) {
        return std::ranges::find(packages, packageOf(&object)) != packages.end();
    });
}

/// Lux's parameters are bare named tuples, so often only their generated names give it away.
bool usesLux(const Graph& graph)
{
    const auto isLayerName = [](const Object& object) {
        return object.kind == Kind::Symbol && object.text == "layer_1";
    };
    return usesPackage(graph, {"Lux", "LuxCore", "ComponentArrays"}) ||
           std::ranges::any_of(graph.objects(), isLayerName);
}

} // namespace

std::string savingSnippet(const Graph& graph, Library library)
{
    const bool isJld2 = library == Library::Jld2;
    const auto lines = [&](const std::string& packages, const std::string& moving, const std::string& jld2Names,
                           const std::string& bsonNames) {
        return "using " + packages + (isJld2 ? ", JLD2\n" : ", BSON\n") + moving + "\n" +
               (isJld2 ? "jldsave(\"model.jld2\"; " + jld2Names + ")" : "BSON.@save \"model.bson\" " + bsonNames);
    };
    // Knet.save is no remedy: since CUDA.jl 3.4 its hook no longer matches a CuArray.
    if (usesPackage(graph, {"Knet", "AutoGrad"}))
        return lines("Knet", "weights = [Array(value(p)) for p in params(model)]", "weights", "weights");
    if (usesLux(graph))
        return lines("Lux", "ps_cpu, st_cpu = cpu_device()((ps, st))", "ps = ps_cpu, st = st_cpu", "ps_cpu st_cpu");
    return lines("Flux", "model_state = Flux.state(cpu(model))", "model_state", "model_state");
}

} // namespace ckpt::julia
