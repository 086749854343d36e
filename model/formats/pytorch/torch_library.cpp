#include "model/formats/pytorch/torch_library.h"

#include "model/core/text.h"
#include "model/formats/contract/numbered_name.h"
#include "model/formats/contract/pieces.h"
#include "model/formats/pytorch/device_records.h"
#include "model/formats/pytorch/modules.h"
#include "model/formats/pytorch/placeholders.h"
#include "model/formats/pytorch/rank_share.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

using Form = RebuildCall::Form;
using python::countIn;
using python::shapeIn;

void require(bool holds)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, "A tensor is not described as PyTorch would describe it.");
}

DType dtypeIn(const Object& global)
{
    return dtypeNamed(global.name()).value_or(DType::Unknown);
}

Finding lazyFinding()
{
    return {.code = FindingCode::PointerOnly,
            .message = "These belong to lazy layers that had not seen an input when the model was saved, so they have "
                       "no shape and no values.",
            .remedy = "Run one batch through the model before saving, or fill the values from another checkpoint.",
            .snippet = "model(batch)  # Gives the lazy layers their weights.\n"
                       "torch.save(model.state_dict(), \"model.pt\")"};
}

Finding partialFinding(const RankShare& share, const std::string& path)
{
    constexpr std::uint32_t mostNamed = 3;
    const std::optional<NumberedName> name = NumberedName::ofRank(fileNameOf(path));
    const bool namesRank = name && name->number == share.rank;
    std::vector<std::string> others;
    for (std::uint32_t rank = 0; rank < share.rankCount && others.size() < mostNamed; ++rank) {
        if (rank != share.rank)
            others.push_back(namesRank ? printable(name->with(rank)) : std::to_string(rank));
    }
    if (share.rankCount > mostNamed + 1)
        others.push_back(groupDigits(share.rankCount - mostNamed - 1) + " more");
    const std::string files = others.size() == 1 ? "the file of rank " : "the files of ranks ";
    const std::string where = namesRank ? "" : files;
    return {.code = FindingCode::Partial,
            .message = "This file holds only rank " + std::to_string(share.rank) +
                       "'s pieces of tensors that are split over " + counted(share.rankCount, "rank") +
                       (others.empty() ? "." : ". The rest is in " + where + listInWords(others) + ".")};
}

struct SparseArguments {
    std::string_view layout;
    Graph::Objects parts; ///< The indices, then the values.
    const Object* shape;

    static SparseArguments of(const RebuildCall& call)
    {
        const Object& named = call.argument(0);
        if (named.is(Kind::Integer)) { // TorchScript has (layout, shape, requires_grad, parts...).
            require(call.argument(3).exists() && (named.integer() == 1 || named.integer() == 2));
            return {named.integer() == 1 ? "torch.sparse_coo" : "torch.sparse_csr", call.arguments->items().subspan(3),
                    &call.argument(1)};
        }
        // A layout is a call with its name, or in old files a global.
        const std::string_view layout = named.is(Kind::Call) ? named.argument(0).text() : named.text();
        return {layout, call.argument(1).items(), &call.argument(1).item(layout == "torch.sparse_coo" ? 2 : 3)};
    }
};

/// A wrapper subclass has no values but those of the tensors among its attributes.
bool wrapsTensors(const RebuildCall& call)
{
    const auto isTensor = [](const Object::Entry& entry) { return RebuildCall::of(*entry.value).form != Form::None; };
    const auto hasTensor = [&](const Object* state) {
        return std::ranges::any_of(state->entries().first(std::min<std::size_t>(state->entries().size(), 64)),
                                   isTensor);
    };
    return call.form == Form::Wrapper &&
           (hasTensor(call.attributes) || hasTensor(&call.attributes->item(0)) || hasTensor(&call.attributes->item(1)));
}

} // namespace

TorchLibrary::TorchLibrary(python::Context& context, python::NumpyLibrary& numpy, python::Imports& imports,
                           StorageSource source)
    : m_context(context),
      m_numpy(numpy),
      m_storages(context, imports, std::move(source)),
      m_placeholders(findPlaceholders(context.graph))
{
}

bool TorchLibrary::isTensor(const Object& object) const
{
    const RebuildCall call = RebuildCall::of(object);
    return call.form != Form::None && (RankShare::isDeclaredBy(call) || !wrapsTensors(call));
}

Object& TorchLibrary::attributesOf(const Object& tensor) const
{
    const RebuildCall call = RebuildCall::of(tensor);
    return RankShare::isDeclaredBy(call) ? Object::missing() : *call.attributes;
}

TensorId TorchLibrary::addTensor(Object& object)
{
    const RebuildCall call = RebuildCall::of(object);
    switch (call.form) {
    case Form::Meta:
        return m_context.builder.addLost(metaFinding(), dtypeIn(call.argument(0)), shapeIn(call.argument(1)),
                                         {.kind = "meta"});
    case Form::Lazy: return m_context.builder.addLost(lazyFinding());
    case Form::Wrapper:
        if (RankShare::isDeclaredBy(call))
            return addSplit(call);
        return m_context.builder.addLost({.code = FindingCode::UnsupportedTensor,
                                          .message = "The values of " + std::string(call.argument(0).text()) +
                                                     " are in a form that only that class knows."},
                                         dtypeIn(call.argument(1)), shapeIn(call.argument(2)),
                                         deviceIn(call.argument(6)).value_or(Placement::cpu()));
    case Form::Moved: {
        const std::optional<Placement> placement = deviceIn(call.argument(2));
        require(placement.has_value());
        if (m_numpy.isTensor(call.argument(0)))
            return m_numpy.addArray(call.argument(0), *placement);
        return add(describe(RebuildCall::of(call.argument(0)), placement));
    }
    default: break;
    }
    Tensor tensor = describe(call, {});
    tensor.isPlaceholder = m_placeholders.contains(&object);
    return add(std::move(tensor));
}

TensorId TorchLibrary::add(Tensor tensor)
{
    CheckpointBuilder& builder = m_context.builder;
    const TensorId id = builder.addTensor(std::move(tensor));
    if (builder.draft().tensor(id).isPlaceholder)
        builder.report(placeholderFinding(), id);
    for (const TensorView* view : builder.draft().tensor(id).views()) {
        if (const Finding* fault = m_storages.faultOf(view->storage))
            builder.report(*fault, id);
    }
    return id;
}

TensorId TorchLibrary::addSplit(const RebuildCall& call)
{
    const RankShare share = RankShare::of(call, m_context.graph);
    SplitTensor split = {.dtype = dtypeIn(call.argument(1)),
                         .shape = shapeIn(call.argument(2)),
                         .rankCount = share.rankCount,
                         .causeOfHole = partialFinding(share, m_context.builder.draft().path())};
    for (const RankShare::Box& box : share.boxes) {
        const RebuildCall local = RebuildCall::of(*box.local);
        if (local.form == Form::Meta)
            return m_context.builder.addLost(metaFinding(), split.dtype, split.shape, {.kind = "meta"});
        if (!local.isStrided())
            throw Error(ErrorKind::Unsupported,
                        "The pieces of these tensors are in a form that only their class knows.");
        const Tensor whole = describeStrided(local, {});
        TensorView view = whole.view;
        if (elementCount(box.shape) == 0) // Whatever its shape, an empty piece says nothing.
            view = TensorView::rowMajor(view.storage, view.dtype, box.shape);
        else if (view.shape != box.localShape || whole.negated || whole.conjugated)
            throw Error(ErrorKind::Unsupported, "The pieces of these tensors are not what their placements call for.");
        for (std::size_t axis = 0; axis < box.shape.size(); ++axis)
            view = slicedView(std::move(view), axis, box.localOffset[axis], box.shape[axis]);
        if (const Finding* fault = m_storages.faultOf(view.storage))
            split.causeOfHole = *fault;
        else if (!m_context.builder.draft().storage(view.storage).bytes->contains(view.span()))
            split.causeOfHole = m_storages.causeOfShortStorage();
        split.pieces.push_back({box.offset, std::move(view), share.rank});
    }
    return addJoined(m_context.builder, std::move(split));
}

Tensor TorchLibrary::describe(const RebuildCall& call, const std::optional<Placement>& placement)
{
    if (call.form == Form::Sparse)
        return describeSparse(call, placement);
    if (call.form == Form::Storage) {
        const OpenStorages::Opened storage = m_storages.open(*call.call, placement);
        const DType dtype = storage.ref.dtype;
        const std::uint64_t offset = std::min(storage.ref.viewOffset, storage.ref.size);
        return {.view = TensorView::rowMajor(storage.id, dtype, {(storage.ref.size - offset) / sizeOf(dtype)}, offset)};
    }
    Tensor tensor = describeStrided(call, placement);
    if (call.form == Form::Quantized && tensor.dtype() != DType::Unknown)
        tensor.quantization = describeQuantizer(call.argument(4));
    return tensor;
}

Tensor TorchLibrary::describeStrided(const RebuildCall& call, const std::optional<Placement>& placement)
{
    require(call.isStrided() || call.form == Form::Quantized);
    const OpenStorages::Opened storage = m_storages.open(call.argument(0), placement);
    const bool namesDType = call.form == Form::StridedWithDType;
    const DType dtype = namesDType ? dtypeIn(call.argument(6)) : storage.ref.dtype;
    const std::uint64_t offset = checkedMultiply(countIn(call.argument(1)), sizeOf(dtype));

    const Shape shape = shapeIn(call.argument(2));
    const bool hasStrides = !call.argument(3).is(Kind::None);
    Tensor tensor = {.view = {storage.id, checkedAdd(storage.ref.viewOffset, offset), dtype, shape,
                              hasStrides ? shapeIn(call.argument(3)) : rowMajorStrides(shape)}};
    if (dtype == DType::Unknown) {
        // Packed types have less than a byte an element, so claim no more than the first.
        tensor.foreignDType = namesDType ? call.argument(6).name() : storage.ref.className;
        std::ranges::fill(tensor.view.strides, 0);
        tensor.view.byteOffset = std::min(tensor.view.byteOffset, std::max<std::uint64_t>(storage.ref.size, 1) - 1);
    }
    if (const Object& flags = call.argument(namesDType ? 7 : 6); flags.entries().size() <= 8) {
        tensor.negated = flags.get("neg").integer() == 1;
        tensor.conjugated = flags.get("conj").integer() == 1;
    }
    return tensor;
}

TensorView TorchLibrary::describePart(const Object& part, const std::optional<Placement>& placement)
{
    return describeStrided(RebuildCall::of(part), placement).view;
}

Tensor TorchLibrary::describeSparse(const RebuildCall& call, const std::optional<Placement>& placement)
{
    const auto [layout, parts, shape] = SparseArguments::of(call);
    const bool byRows = layout == "torch.sparse_csr" || layout == "torch.sparse_bsr";
    const bool byColumns = layout == "torch.sparse_csc" || layout == "torch.sparse_bsc";
    require(byRows || byColumns || layout == "torch.sparse_coo");

    const std::size_t indexCount = byRows || byColumns ? 2 : 1;
    require(parts.size() > indexCount);
    Tensor tensor = describeStrided(RebuildCall::of(*parts[indexCount]), placement);
    Sparsity& sparsity = tensor.sparsity.emplace();
    sparsity.shape = shapeIn(*shape);
    sparsity.blocked = layout.starts_with("torch.sparse_b");
    if (byRows || byColumns)
        sparsity.layout = byRows ? Sparsity::Layout::CompressedRows : Sparsity::Layout::CompressedColumns;
    for (std::size_t index = 0; index < indexCount; ++index)
        sparsity.indices.push_back(describePart(*parts[index], placement));
    return tensor;
}

/// (scheme, scale, zero point), or (scheme, scales, zero points, axis).
Quantization TorchLibrary::describeQuantizer(const Object& quantizer)
{
    if (quantizer.items().size() == 3) {
        require(quantizer.item(1).real() && quantizer.item(2).integer());
        return {*quantizer.item(1).real(), *quantizer.item(2).integer()};
    }
    if (quantizer.item(1).is(Kind::List))
        throw Error(ErrorKind::Unsupported, "Per-channel scales as PyTorch 1.3 stored them are not decoded.");
    return {
        .perChannel = {{describePart(quantizer.item(1)), describePart(quantizer.item(2)), countIn(quantizer.item(3))}}};
}

void TorchLibrary::addUnreachedStorages()
{
    if (m_context.damage)
        return; // They belong to the tensor that the pickle broke off in.
    Graph& graph = m_context.graph;
    for (const Object* call : graph.calls()) { // A mesh's table of ranks is checked, but is no entry.
        if (const RebuildCall table = RebuildCall::of(rankTableOf(*call)); table.isStrided())
            ignoreDamage([&] { m_storages.open(table.argument(0), {}); });
    }
    for (std::size_t index = 0; index < graph.size(); ++index) {
        const Object& object = graph[index];
        try {
            if (m_storages.isUnopened(object))
                add(describe(RebuildCall::of(object), {}));
        } catch (const Error& error) {
            m_context.builder.report(m_context.causeOf(error));
        }
    }
}

std::optional<Value> TorchLibrary::valueOf(const Object& object)
{
    if (const std::optional<Placement> device = deviceIn(object))
        return Value::opaque(device->toString());
    if (object.callee().text() != "torch.Size")
        return std::nullopt;
    m_context.graph.charge(object.argument(0).items().size());
    std::vector<Value> sizes;
    for (const Object* size : object.argument(0).items()) {
        if (!size->integer())
            return std::nullopt;
        sizes.push_back(Value::ofInteger(*size->integer()));
    }
    return Value::ofTuple(std::move(sizes));
}

std::optional<python::Instance> TorchLibrary::instanceOf(const Object& object) const
{
    const RebuildCall call = RebuildCall::of(object);
    if (call.form != Form::Wrapper)
        return wrappedModuleIn(m_context.graph, object);
    return python::Instance{.typeName = std::string(call.argument(0).text()), .state = call.attributes};
}

void TorchLibrary::fill(Graph::Objects names, const TensorReader& values, const Placement& placement)
{
    Graph& graph = m_context.graph;
    Object& storage = m_storages.make(values, placement).share();
    for (Object* name : names) {
        const RebuildCall old = RebuildCall::of(*name);
        if (old.form == Form::Storage) {
            name->become(storage);
            continue;
        }
        if (old.form == Form::Sparse || old.form == Form::Quantized)
            m_context.notes.insert("Sparse and quantized tensors that are filled become dense and dequantized.");
        Object& tensor = makeStridedTensor(graph, storage, TensorView::rowMajor({}, values.dtype(), values.shape()));
        if (old.form == Form::Strided && old.argument(4).is(Kind::Bool))
            graph.setArgument(tensor, 4, old.argument(4)); // requires_grad

        // What makes a parameter or a subclass of the tensor stays.
        if (name->callee().name() == "UninitializedParameter") {
            name->become(makeParameter(graph, tensor, old.argument(0).integer() == 1));
        } else if (old.call != name && old.call == &name->argument(0)) {
            graph.setArgument(*name, 0, tensor);
        } else if (old.form != Form::Wrapper && old.arguments == &name->argument(2) && old.arguments->exists()) {
            graph.setArgument(*name, 0, tensor.callee());
            graph.setArgument(*name, 2, tensor.arguments());
        } else {
            name->become(tensor);
        }
    }
}

void TorchLibrary::relocate(Object& object, const python::Relocate& relocate)
{
    if (StorageRef::matches(object))
        relocateStorage(m_context.graph, object, relocate);
    else if (isEmbeddedStorage(object))
        m_storages.relocateEmbedded(object, relocate);
    else
        relocateObject(m_context, object, relocate);
}

} // namespace ckpt::pytorch
