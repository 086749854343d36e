#include "model/codecs/julia/field_names.h"

#include "model/codecs/julia/types.h"

#include <algorithm>
#include <array>

namespace ckpt::julia {
namespace {

/// Versions of a type differ in their number of fields. All lists are separated by spaces.
struct KnownStruct {
    std::string_view packages;
    std::string_view types;
    std::string_view fields;
};

constexpr auto knownStructs = std::to_array<KnownStruct>({
    {"Flux", "Chain Maxout", "layers"},
    {"Flux", "Dense Bilinear", "weight bias σ"},
    {"Flux", "Conv CrossCor ConvTranspose", "σ weight bias stride pad dilation groups"},
    {"Flux", "Conv CrossCor ConvTranspose DepthwiseConv", "σ weight bias stride pad dilation"},
    {"Flux", "Conv DepthwiseConv", "σ weight bias stride pad"},
    {"Flux", "ConvTranspose", "σ weight bias stride pad outpad dilation groups"},
    {"Flux", "BatchNorm InstanceNorm", "λ β γ μ σ² ϵ momentum affine track_stats active chs"},
    {"Flux", "BatchNorm InstanceNorm", "λ β γ μ σ² ϵ momentum active"},
    {"Flux", "BatchNorm InstanceNorm", "λ β γ μ σ² ϵ momentum"},
    {"Flux", "GroupNorm", "G λ β γ μ σ² ϵ momentum affine track_stats active chs"},
    {"Flux", "GroupNorm", "G λ β γ μ σ² ϵ momentum active"},
    {"Flux", "LayerNorm", "λ diag ϵ size affine"},
    {"Flux", "LayerNorm", "diag"},
    {"Flux", "Scale", "scale bias σ"},
    {"Flux", "Diagonal", "α β"},
    {"Flux", "Embedding", "weight"},
    {"Flux", "Embedding", "weight padding_idx"},
    {"Flux", "WeightNorm", "layer g which dims"},
    {"Flux", "Upsample", "scale size"},
    {"Flux", "PixelShuffle", "r"},
    {"Flux", "AdaptiveMaxPool AdaptiveMeanPool", "out"},
    {"Flux", "EmbeddingBag", "weight reduction"},
    {"Flux", "MultiHeadAttention", "nheads q_proj k_proj v_proj attn_drop out_proj"},
    {"Flux", "Parallel PairwiseFusion", "connection layers"},
    {"Flux", "SkipConnection", "layers connection"},
    {"Flux", "MaxPool MeanPool", "k pad stride"},
    {"Flux", "Dropout", "p dims active rng"},
    {"Flux", "Dropout", "p dims active"},
    {"Flux", "Dropout", "p dims"},
    {"Flux", "AlphaDropout", "p active rng"},
    {"Flux", "AlphaDropout", "p active"},
    {"Flux", "Recur", "cell state"},
    {"Flux", "Recur", "cell init state"},
    {"Flux", "RNNCell", "σ Wi Wh b state0"},
    {"Flux", "RNNCell", "σ Wi Wh bias"},
    {"Flux", "LSTMCell GRUCell", "Wi Wh b state0"},
    {"Flux", "LSTMCell", "Wi Wh b h c"},
    {"Flux", "LSTMCell", "Wi Wh bias"},
    {"Flux", "GRUCell", "Wi Wh b"},
    {"Flux", "GRUv3Cell", "Wi Wh b Wh_h̃"},
    {"Flux", "GRUv3Cell", "Wi Wh b Wh_h̃ state0"},
    {"Flux", "RNN LSTM GRU GRUv3 Recurrence", "cell"},
    {"Flux", "ADAM Adam RADAM RAdam AdaMax NADAM NAdam AMSGrad AdaBelief OADAM OAdam", "eta beta state"},
    {"Flux", "ADAM Adam RADAM RAdam AdaMax NADAM NAdam AMSGrad AdaBelief OADAM OAdam", "eta beta epsilon state"},
    {"Flux", "Momentum Nesterov", "eta rho velocity"},
    {"Flux", "RMSProp", "eta rho acc"},
    {"Flux", "RMSProp", "eta rho epsilon acc"},
    {"Flux", "ADAGrad AdaGrad", "eta acc"},
    {"Flux", "ADAGrad AdaGrad", "eta epsilon acc"},
    {"Flux", "ADADelta AdaDelta", "rho state"},
    {"Flux", "ADADelta AdaDelta", "rho epsilon state"},
    {"Flux", "InvDecay", "gamma state"},
    {"Flux", "ExpDecay", "eta decay step clip current"},
    {"Flux", "ExpDecay", "eta decay step clip start current"},
    {"Flux", "WeightDecay", "wd"},
    {"Flux", "ClipNorm ClipValue", "thresh"},
    {"Flux", "Optimiser", "os"},
    {"Flux Optimisers", "SignDecay", "lambda"},
    {"Flux Optimisers", "Descent", "eta"},
    {"Optimisers", "Leaf", "rule state frozen"},
    {"Optimisers", "Leaf", "rule state"},
    {"Optimisers", "ADAM Adam RADAM RAdam AdaMax NADAM NAdam AMSGrad AdaBelief OADAM OAdam", "eta beta epsilon"},
    {"Optimisers", "Momentum Nesterov", "eta rho"},
    {"Optimisers", "AdamW", "eta beta lambda epsilon couple"},
    {"Optimisers", "Lion", "eta beta"},
    {"Optimisers", "RMSProp", "eta rho epsilon centred"},
    {"Optimisers", "RMSProp", "eta rho epsilon"},
    {"Optimisers", "Rprop", "eta ell gamma"},
    {"Optimisers", "AdaGrad ADAGrad", "eta epsilon"},
    {"Optimisers", "AdaDelta ADADelta", "rho epsilon"},
    {"Optimisers", "WeightDecay", "lambda"},
    {"Optimisers", "ClipGrad", "delta"},
    {"Optimisers", "ClipNorm", "omega p throw"},
    {"Optimisers", "AccumGrad", "n"},
    {"Optimisers", "MixedPrecision", "rule"},
    {"Optimisers", "OptimiserChain", "opts"},
    {"Optimisers", "Restructure", "model offsets length"},
    {"Zygote Tracker Flux", "Params", "order params"},
    {"Zygote", "Buffer", "data freeze"},
    {"Zygote Tracker Flux Base", "IdSet Set", "dict"},
    {"Tracker Flux", "TrackedArray", "tracker data grad"},
    {"Tracker Flux", "TrackedReal", "data tracker"},
    {"Tracker Flux", "Tracked", "ref f isleaf grad"},
    {"Tracker Flux", "Tracked", "ref f isleaf data grad"},
    {"Tracker Flux", "Call", "func args"},
    {"AutoGrad", "Param", "value opt"},
    {"Knet", "KnetArray", "ptr dims"},
    {"Knet", "Adam", "lr beta1 beta2 eps t gclip fstm scndm"},
    {"Knet", "SGD Sgd", "lr gclip"},
    {"Knet", "Momentum Nesterov", "lr gamma gclip velocity"},
    {"Knet", "BNMoments", "momentum mean var meaninit varinit"},
    {"LinearAlgebra", "Adjoint Transpose", "parent"},
    {"LinearAlgebra", "Diagonal", "diag"},
    {"LinearAlgebra", "Symmetric Hermitian", "data uplo"},
    {"SparseArrays", "SparseMatrixCSC", "m n colptr rowval nzval"},
    {"SparseArrays", "SparseVector", "n nzind nzval"},
    {"ComponentArrays", "ComponentArray", "data axes"},
    {"ComponentArrays", "ViewAxis", "ax"},
    {"OrderedCollections", "OrderedDict", "slots keys vals ndel maxprobe dirty"},
    {"Random", "Xoshiro", "s0 s1 s2 s3"},
    {"Random", "Xoshiro", "s0 s1 s2 s3 s4"},
    {"Dates", "Date DateTime Time", "instant"},
    {"Dates", "UTInstant", "periods"},
    {"Dates", "Year Month Week Day Hour Minute Second Millisecond Microsecond Nanosecond", "value"},
    {"Base", "SubArray", "parent indices offset1 stride1"},
    {"Base", "ReshapedArray", "parent dims mi"},
    {"Base", "PermutedDimsArray", "parent"},
    {"Base", "UnitRange", "start stop"},
    {"Base", "StepRange", "start step stop"},
    {"Base", "OneTo", "stop"},
    {"Base", "BitArray", "chunks len dims"},
    {"Base", "Complex", "re im"},
    {"Base", "Rational", "num den"},
    {"Base", "RefValue", "x"},
    {"Base", "Fix1 Fix2", "f x"},
    {"Base", "ComposedFunction", "outer inner"},
    {"Base Core", "Pair", "first second"},
    {"Core", "Box", "contents"},
});

std::vector<std::string> itemsOfList(std::string_view list)
{
    std::vector<std::string> words;
    for (std::size_t start = 0; start < list.size();) {
        const std::size_t end = std::min(list.find(' ', start), list.size());
        words.emplace_back(list.substr(start, end - start));
        start = end + 1;
    }
    return words;
}

bool lists(std::string_view list, std::string_view word)
{
    const std::vector<std::string> words = itemsOfList(list);
    return std::ranges::find(words, word) != words.end();
}

/// Up to Julia 1.11 a closure's type comes with its definition, whose third part names what it captures.
std::vector<std::string> capturedNames(const Object* type)
{
    const Object* definition = type->field("typename");
    const Object* names = is(definition, Kind::Struct) && definition->items.size() > 2 ? definition->items[2] : nullptr;
    const Object* symbols = names && names->kind == Kind::Document ? names->field("data") : nullptr;
    std::vector<std::string> captured;
    Budget text(limits::textBytes);
    for (std::size_t i = 0; symbols && i < symbols->items.size(); ++i)
        text.spend(captured.emplace_back(symbols->items[i]->text).size());
    return captured;
}

} // namespace

std::vector<std::vector<std::string>> knownFieldsOf(const Object* type)
{
    std::vector<std::vector<std::string>> versions;
    const std::string_view name = bareNameOf(type);
    for (const KnownStruct& known : knownStructs) {
        const bool mayBeListed = known.types.find(name) != std::string_view::npos;
        if (mayBeListed && lists(known.types, name) && lists(known.packages, packageOf(type)))
            versions.push_back(itemsOfList(known.fields));
    }
    return versions;
}

std::vector<std::string> fieldNamesOf(const Object* type, std::size_t count, bool isPartial)
{
    const auto fits = [&](const std::vector<std::string>& names) {
        return names.size() == count || (isPartial && names.size() > count);
    };
    if (auto names = is(type, Kind::Document) ? capturedNames(type) : slotNamesOf(type); fits(names))
        return names;
    for (std::vector<std::string>& names : knownFieldsOf(type)) {
        if (fits(names))
            return std::move(names);
    }
    return {};
}

} // namespace ckpt::julia
