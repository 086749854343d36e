#include "model/formats/pytorch/default_loader.h"

#include "model/codecs/pickle/opcodes.h"
#include "model/core/text.h"
#include "model/formats/pytorch/modules.h"
#include "model/formats/pytorch/rebuild_calls.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

using enum pickle::Opcode;

constexpr auto knownOpcodes = std::to_array({
    Append,     Appends,        BinFloat,  BinGet,    BinInt,   BinInt1,    BinInt2, BinPersId, BinPut,
    BinUnicode, Build,          EmptyDict, EmptyList, EmptySet, EmptyTuple, Global,  Long1,     LongBinGet,
    LongBinPut, Mark,           NewFalse,  NewObj,    NewTrue,  None,       Proto,   Reduce,    SetItem,
    SetItems,   ShortBinString, Stop,      Tuple,     Tuple1,   Tuple2,     Tuple3,
});

/// A module, and the names in it that are allowed, each with a space on either side.
struct Allowed {
    std::string_view module;
    std::string_view names;
};

constexpr std::string_view builtins = " bytearray complex set ";
constexpr std::string_view tensorClasses =
    " BFloat16Tensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor IntTensor LongTensor ShortTensor ";
constexpr std::string_view allowedStorageClasses =
    " BFloat16Storage BoolStorage BoolTensor ByteStorage CharStorage ComplexDoubleStorage ComplexFloatStorage "
    "DoubleStorage FloatStorage HalfStorage IntStorage LongStorage ShortStorage ";

constexpr auto allowlist = std::to_array<Allowed>({
    {"__builtin__", builtins},
    {"_codecs", " encode "},
    {"builtins", builtins},
    {"collections", " Counter OrderedDict "},
    {"torch", allowedStorageClasses},
    {"torch", tensorClasses},
    {"torch", " QInt32Storage QInt8Storage QUInt2x4Storage QUInt4x2Storage QUInt8Storage Size Tensor device "},
    {"torch", " bcomplex32 bfloat16 bits16 bits1x8 bits2x4 bits4x2 bits8 bool complex128 complex32 complex64 float16 "
              "float32 float4_e2m1fn_x2 float64 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz "
              "float8_e5m3fnu float8_e8m0fnu int1 int16 int2 int3 int32 int4 int5 int6 int64 int7 int8 qint32 qint8 "
              "quint2x4 quint4x2 quint8 uint1 uint16 uint2 uint3 uint32 uint4 uint5 uint6 uint64 uint7 uint8 "},
    {"torch", " per_channel_affine per_channel_affine_float_qparams per_channel_symmetric per_tensor_affine "
              "per_tensor_symmetric "},
    {"torch._tensor", " _rebuild_from_type_v2 "},
    {"torch._utils", " _rebuild_device_tensor_from_cpu_tensor _rebuild_device_tensor_from_numpy "
                     "_rebuild_meta_tensor_no_storage _rebuild_parameter _rebuild_parameter_with_state "
                     "_rebuild_qtensor _rebuild_sparse_tensor _rebuild_tensor _rebuild_tensor_v2 _rebuild_tensor_v3 "
                     "_rebuild_wrapper_subclass "},
    {"torch.cuda", allowedStorageClasses},
    {"torch.cuda", tensorClasses},
    {"torch.cuda.sparse", tensorClasses},
    {"torch.nn.parameter", " Parameter "},
    {"torch.serialization", " _get_layout "},
    {"torch.sparse", tensorClasses},
    {"torch.storage", " TypedStorage UntypedStorage "},
});

/// The longest string and integer that have an opcode which it knows.
constexpr std::uint64_t longestShort = UINT8_MAX;

bool isUtf8(const Object& literal)
{
    const std::string text = literal.bytes()->readText(mebibyte);
    return literal.byteCount() <= mebibyte && validUtf8(text) == text;
}

bool isLazyClass(const Object* global)
{
    return RebuildCall::formOf(*global) == RebuildCall::Form::Lazy;
}

/// What it is, if no spelling of it is accepted.
std::string refusedIn(const Object& object)
{
    switch (object.kind()) {
    case Kind::Global:
        if (isAllowedByDefault(object) || isLazyClass(&object))
            return {};
        if (python::isFrom(object, "numpy", object.name()))
            return "NumPy values";
        return printable(python::isBuiltin(object, object.name()) ? object.name() : object.text());
    case Kind::FrozenSet: return "frozenset";
    case Kind::Extension: return "a class that goes by a number";
    case Kind::OutOfBandBuffer: return "an out-of-band buffer";
    case Kind::DecimalDigits: return "a very large integer";
    case Kind::BigInteger: return object.byteCount() > longestShort ? "a very large integer" : "";
    default: return {};
    }
}

std::string refusedObjectsIn(Graph& graph)
{
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> names;
    std::set<std::string> seen;
    bool hasOldBytes = false;
    for (std::size_t index = 0; index < graph.size(); ++index) {
        if (std::string name = refusedIn(graph[index]); !name.empty() && seen.insert(name).second)
            names.push_back(std::move(name));
        // Long ones are mostly NumPy's arrays, which need not be read to know.
        hasOldBytes = hasOldBytes || (names.empty() && graph[index].is(Kind::OldString) && !isUtf8(graph[index]));
    }
    return names.empty() && hasOldBytes ? "Python 2 strings that are not UTF-8" : listInWords(names, mostNamed);
}

/// Such a tensor is shown as its parts, and only its class can put them together.
bool isCompoundTensor(const Object* call)
{
    return RebuildCall::of(*call).form == RebuildCall::Form::Wrapper ||
           python::isFrom(call->callee(), "torch", "_rebuild_nested_tensor") ||
           call->argument(0).name() == "_rebuild_nested_tensor" || call->callee().name() == "_rebuild_njt" ||
           python::isFrom(call->callee(), "torch", "ShardedTensor");
}

Cure cureFor(const LoaderRefusal& refusal, Graph& graph, const Checkpoint& tree)
{
    bool needsClasses = std::ranges::count(tree.findings(), FindingCode::UnsupportedTensor, &Finding::code) > 0;
    for (const TensorId id : tree.tensorIds()) {
        const Tensor& tensor = tree.tensor(id);
        needsClasses = needsClasses || (tensor.status == TensorStatus::Ok && tensor.dtype() == DType::Unknown);
    }
    if (refusal.isFixedByExport)
        return Cure::PlainExport;
    for (const NodeId id : tree.nodeIds()) {
        const Node& node = tree.node(id);
        if (node.kind == NodeKind::Group && node.role == NodeRole::Content && !obstacleIn(tree, id).empty())
            return Cure::None;
    }
    return needsClasses || std::ranges::any_of(graph.calls(), isCompoundTensor) ? Cure::None : Cure::WeightsOnly;
}

std::string remedyFor(Cure cure)
{
    switch (cure) {
    case Cure::PlainExport: return "Export it. The new file has a form that torch.load accepts.";
    case Cure::WeightsOnly:
        return "Export only its weights and plain values. If you trust its author, you can also load it with "
               "weights_only=False.";
    case Cure::None: break;
    }
    return "If you trust its author, load it with weights_only=False where its classes are installed.";
}

} // namespace

bool isAllowedByDefault(const Object& global)
{
    const std::string word = " " + std::string(global.name()) + " ";
    return global.name().find(' ') == std::string_view::npos && std::ranges::any_of(allowlist, [&](const Allowed& row) {
               return row.module == global.module() && row.names.find(word) != std::string_view::npos;
           });
}

Object* inProtocol2(Graph& graph, const Object& object)
{
    switch (object.kind()) {
    case Kind::ByteString: return &python::makeBytes(graph, 2, object.bytes());
    case Kind::ByteArray: return &graph.call("builtins", "bytearray", {&python::makeBytes(graph, 2, object.bytes())});
    case Kind::Set: return &graph.call("builtins", "set", {&graph.collection(Kind::List, object.items())});
    case Kind::OldString:
        return isUtf8(object) ? &graph.literal(Kind::Text, object.bytes())
                              : &python::makeBytes(graph, 2, object.bytes());
    default: return nullptr;
    }
}

void respellInProtocol2(Graph& graph)
{
    for (std::size_t index = 0, count = graph.size(); index < count; ++index) {
        if (const Object* respelled = inProtocol2(graph, graph[index]))
            graph[index].become(*respelled);
    }
}

std::optional<LoaderRefusal> refusalOf(Graph& graph, const pickle::Pickle& pickle, Packaging packaging)
{
    if (packaging == Packaging::LegacyStream)
        return LoaderRefusal{"it holds several saves in the container from before PyTorch 1.6"};
    if (const std::string objects = refusedObjectsIn(graph); !objects.empty())
        return LoaderRefusal{"it holds " + objects};
    const auto uses = [&](pickle::Opcode opcode) { return pickle.opcodes.test(static_cast<std::size_t>(opcode)); };
    if (!pickle.damage && (uses(Pop) || uses(PopMark))) // Python discards a first try at such a tuple.
        return LoaderRefusal{"it holds a tuple that contains itself"};
    if (std::ranges::any_of(graph.calls(), isLazyClass, [](const Object* call) { return &call->callee(); }))
        return LoaderRefusal{"it holds the placeholders of lazy layers", true}; // Every export fills or drops them.
    if (packaging == Packaging::Legacy)
        return LoaderRefusal{"it has the container from before PyTorch 1.6", true};

    auto unknown = pickle.opcodes;
    for (const pickle::Opcode opcode : knownOpcodes)
        unknown.reset(static_cast<std::size_t>(opcode));
    if (unknown.none() || (pickle.damage && pickle.protocol == 2)) // Damage can pass for any opcode.
        return std::nullopt;
    if (pickle.protocol == 2)
        return LoaderRefusal{"its pickle has opcodes that the loader lacks", true};
    return LoaderRefusal{"it was saved with pickle protocol " +
                             (pickle.protocol < 2 ? "0 or 1" : std::to_string(pickle.protocol)),
                         true};
}

Finding LoaderRefusal::asFinding(Graph& graph, const Checkpoint& tree) const
{
    const Cure cure = cureFor(*this, graph, tree);
    return {.code = FindingCode::WillNotLoad,
            .message = "By default torch.load refuses this file, because " + cause + ".",
            .remedy = remedyFor(cure),
            .cure = cure};
}

} // namespace ckpt::pytorch
