#include "model/formats/julia/advice.h"

#include "model/codecs/julia/types.h"
#include "model/core/words.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt::julia {
namespace {

bool usesPackage(const Graph& graph, Vocabulary packages)
{
    return std::ranges::any_of(graph.objects(),
                               [&](const Object& object) { return isAmong(packageOf(&object), packages); });
}

/// Lux's parameters are bare named tuples, so often only their generated names give it away.
bool usesLux(const Graph& graph)
{
    const auto isLayerName = [](const Object& object) {
        return object.kind == Kind::Symbol && object.text == "layer_1";
    };
    return usesPackage(graph, {"Lux", "LuxCore", "ComponentArrays"}) ||
           std::ranges::any_of(graph.objects(), isLayerName) ||
           (usesPackage(graph, {"Reactant"}) && !usesPackage(graph, {"Flux"}));
}

/// Before `Flux.setup`, training used `Flux.params` and an optimiser whose state is keyed by the arrays themselves.
bool usesImplicitParameters(const Graph& graph)
{
    const auto isOldOptimiser = [](const Object& object) {
        return object.kind == Kind::Type && object.text.find("Flux.Optimise.") != std::string::npos;
    };
    return usesPackage(graph, {"Zygote", "Tracker", "CuArrays"}) ||
           std::ranges::any_of(graph.objects(), isOldOptimiser);
}

/// The lines put the copies under names of their own, so that training can go on with the originals.
struct Recipe {
    std::string_view package;
    std::string_view lines;
    std::string_view jld2Variables;
    std::string_view bsonVariables;
};

// Knet.save is no remedy: since CUDA.jl 3.4 its hook no longer matches a CuArray.
constexpr Recipe knet = {"Knet", R"(host(x) = x isa Union{AbstractArray,KnetArray} ? Array(x) : x
weights = [host(value(p)) for p in params(model)]
opt_cpu = [[host(getfield(p.opt, i)) for i in 1:nfields(p.opt)] for p in params(model)])",
                         "weights, opt_state = opt_cpu", "weights opt_cpu"};

constexpr Recipe lux = {"Lux", R"(# A TrainState has them as .parameters, .states and .optimizer_state.
ps_cpu, st_cpu, opt_cpu = cpu_device()((ps, st, opt_state)))",
                        "ps = ps_cpu, st = st_cpu, opt_state = opt_cpu", "ps_cpu st_cpu opt_cpu"};

constexpr Recipe flux = {"Flux",
                         R"(model_state = Flux.state(cpu(model))  # Before Flux 0.13.16: model_state = cpu(model)
opt_cpu = cpu(opt_state))",
                         "model_state, opt_state = opt_cpu", "model_state opt_cpu"};

constexpr Recipe implicitFlux = {"Flux", R"(model_cpu = cpu(model)  # Flux.state(cpu(model)) needs Flux 0.13.16.
# The optimiser finds its state by the arrays themselves. After loading, set opt.state = opt_cpu.
moved = zip(Flux.params(model), Flux.params(model_cpu))
opt_cpu = IdDict{Any,Any}(new => cpu(opt.state[old]) for (old, new) in moved if haskey(opt.state, old)))",
                                 "model_cpu, opt_cpu", "model_cpu opt_cpu"};

const Recipe& recipeFor(const Graph& graph)
{
    if (usesPackage(graph, {"Knet", "AutoGrad"}))
        return knet;
    if (usesLux(graph))
        return lux;
    return usesImplicitParameters(graph) && !usesPackage(graph, {"Optimisers"}) ? implicitFlux : flux;
}

} // namespace

std::string savingSnippet(const Graph& graph, Library library)
{
    const Recipe& recipe = recipeFor(graph);
    if (library != Library::Bson)
        return fmt::format("using {}, JLD2\n{}\njldsave(\"model.jld2\"; {})", recipe.package, recipe.lines,
                           recipe.jld2Variables);
    return fmt::format("using {}, BSON\n{}\nBSON.@save \"model.bson\" {}", recipe.package, recipe.lines,
                       recipe.bsonVariables);
}

} // namespace ckpt::julia
