#include "model/formats/pytorch/rebuild_calls.h"

#include "model/core/name_table.h"

namespace ckpt::pytorch {
namespace {

using Form = RebuildCall::Form;

constexpr auto functions = nameTable<Form>({
    {"_rebuild_tensor_v2", Form::Strided},
    {"_rebuild_tensor", Form::Strided},
    {"_rebuild_tensor_v3", Form::StridedWithDType},
    {"_rebuild_qtensor", Form::Quantized},
    {"_rebuild_sparse_tensor", Form::Sparse},
    {"_rebuild_sparse_csr_tensor", Form::Sparse},
    {"_rebuild_meta_tensor_no_storage", Form::Meta},
    {"_rebuild_device_tensor_from_cpu_tensor", Form::Moved},
    {"_rebuild_device_tensor_from_numpy", Form::Moved},
    {"_rebuild_xla_tensor", Form::Moved},
    {"_rebuild_mlc_tensor", Form::Moved},
    {"_rebuild_wrapper_subclass", Form::Wrapper},
});

constexpr int mostWrappers = 8;

bool isTorch(const Object& global, std::string_view name)
{
    return python::isFrom(global, "torch", name);
}

bool makesParameter(const Object& function)
{
    return isTorch(function, "_rebuild_parameter") || isTorch(function, "_rebuild_parameter_with_state") ||
           isTorch(function, "Parameter") || isTorch(function, "Variable");
}

bool makesSubclass(const Object& function)
{
    return isTorch(function, "_rebuild_from_type_v2") || isTorch(function, "_rebuild_from_type");
}

} // namespace

bool isEmbeddedStorage(const Object& object)
{
    return object.callee().text() == "torch.storage._load_from_bytes";
}

Form RebuildCall::formOf(const Object& function)
{
    if (isTorch(function, "UninitializedParameter") || isTorch(function, "UninitializedBuffer"))
        return Form::Lazy;
    return function.module() == "torch._utils" ? functions.meaningOf(function.name()).value_or(Form::None) : Form::None;
}

RebuildCall RebuildCall::of(const Object& object)
{
    if (StorageRef::matches(object) || isEmbeddedStorage(object))
        return {Form::Storage, &object, &object.arguments()};
    if (object.is(Kind::Unfinished)) {
        const Object& function = object.item(0);
        const bool isTensor = formOf(function) != Form::None || makesParameter(function) || makesSubclass(function);
        return {isTensor ? Form::Unfinished : Form::None, &object, &object.arguments()};
    }

    RebuildCall found = {Form::None, &object, &object.arguments()};
    const Object* function = &object.callee();
    for (int wrappers = 0; wrappers < mostWrappers && (makesParameter(*function) || makesSubclass(*function));
         ++wrappers) {
        if (found.argument(3).exists() && !found.attributes->exists())
            found.attributes = &found.argument(3);
        if (makesSubclass(*function)) {
            function = &found.argument(0);
            found.arguments = &found.argument(2);
        } else {
            // Before PyTorch 0.4, a parameter's tensor was the first item of its state.
            const Object& fromState = found.call->state().item(0);
            found.call = fromState.exists() ? &fromState : &found.argument(0);
            found.arguments = &found.call->arguments();
            function = &found.call->callee();
        }
    }
    found.form = formOf(*function);
    return found;
}

Object& makeParameter(Graph& graph, Object& tensor, bool requiresGrad)
{
    return graph.call("torch._utils", "_rebuild_parameter",
                      {&tensor, &graph.boolean(requiresGrad), &graph.call("collections", "OrderedDict", {})});
}

Object& makeStridedTensor(Graph& graph, Object& storage, const TensorView& view, bool negated, bool conjugated)
{
    std::vector<Object*> arguments = {&storage,
                                      &graph.integer(static_cast<std::int64_t>(view.byteOffset / sizeOf(view.dtype))),
                                      &graph.tupleOf(view.shape),
                                      &graph.tupleOf(view.strides),
                                      &graph.boolean(false),
                                      &graph.call("collections", "OrderedDict", {})};
    const bool isUntyped = storageClassOf(view.dtype).empty();
    if (isUntyped)
        arguments.push_back(&graph.global("torch", nameOf(view.dtype)));
    if (negated || conjugated) {
        Object& flags = graph.collection(Kind::Dict);
        if (negated)
            graph.insert(flags, graph.word("neg"), graph.boolean(true));
        if (conjugated)
            graph.insert(flags, graph.word("conj"), graph.boolean(true));
        arguments.push_back(&flags);
    }
    return graph.call(graph.global("torch._utils", isUntyped ? "_rebuild_tensor_v3" : "_rebuild_tensor_v2"),
                      graph.collection(Kind::Tuple, arguments));
}

} // namespace ckpt::pytorch
