#include "model/formats/torch_export/payloads.h"

#include "model/formats/torch_bundle/json_objects.h"
#include "model/io/checked.h"

namespace ckpt::torch_export {
namespace {

using pytorch::setEntry;
using pytorch::textIn;

DType dtypeNumbered(std::uint64_t number)
{
    using enum DType;
    constexpr std::array first = {Unknown, UInt8,   Int8,      Int16,     Int32,      Int64, Float16,
                                  Float32, Float64, Complex32, Complex64, Complex128, Bool,  BFloat16};
    constexpr std::array later = {UInt16,         Float8E4M3Fn,  Float8E5M2, Float8E4M3Fnuz,
                                  Float8E5M2Fnuz, Float8E8M0Fnu, UInt32,     UInt64};
    constexpr std::uint64_t startOfLater = 28;
    if (number < first.size())
        return first.at(number);
    return number - startOfLater < later.size() ? later.at(number - startOfLater) : Unknown;
}

/// Any size could be symbolic, so each is {"as_int": 3}.
Shape sizesIn(const Object& list)
{
    limits::rank.enforce(list.items().size());
    Shape sizes(list.items().size());
    std::ranges::transform(list.items(), sizes.begin(),
                           [](const Object* size) { return python::countIn(size->get("as_int")); });
    return sizes;
}

Object& makeSize(Graph& graph, Object& number)
{
    Object& size = graph.collection(Kind::Dict);
    setEntry(graph, size, "as_int", number);
    return size;
}

} // namespace

Payloads::Payloads(pytorch::Bundle& bundle, std::string configName)
    : m_bundle(bundle),
      m_configName(std::move(configName)),
      m_folder(m_configName.substr(0, m_configName.rfind('/') + 1)),
      m_config(bundle.readJson(m_configName))
{
    bundle.members().require(m_configName);
    if (!m_config.exists())
        return;
    Graph& graph = bundle.graph();
    m_objects = &graph.collection(Kind::Dict);
    for (const Object::Entry& entry : m_config.get("config").entries()) {
        bundle.members().attemptOn(m_configName, [&] {
            if (Object& payload = read(*entry.value); payload.exists())
                graph.insert(*m_objects, *entry.key, payload);
        });
    }
}

Object& Payloads::read(Object& entry)
{
    const std::string name = m_folder + textIn(entry.get("path_name"));
    if (entry.get("use_pickle").integer() == 1)
        return readPickled(name);
    const Object& meta = entry.get("tensor_meta");
    const DType dtype = dtypeNumbered(python::countIn(meta.get("dtype")));
    const std::uint64_t offset = python::countIn(meta.get("storage_offset").get("as_int"));
    const TensorView view = {
        {}, checkedMultiply(offset, sizeOf(dtype)), dtype, sizesIn(meta.get("sizes")), sizesIn(meta.get("strides"))};
    Object& tensor = m_bundle.makeTensor(name, view, placementIn(meta.get("device")).value_or(Placement::cpu()));
    m_bareTensors.emplace_back(&entry, &tensor);
    return tensor;
}

/// A subclass of Tensor and a TorchScript object are zip archives. Any other object is a plain pickle.
Object& Payloads::readPickled(const std::string& name)
{
    m_bundle.members().require(name);
    if (!name.starts_with(m_folder + "opaque_obj_"))
        return m_bundle.readSave(name);
    const SharedBytes bytes = m_bundle.members().read(name);
    return bytes ? *m_bundle.readPickle(name, bytes).root : Object::missing();
}

void Payloads::write()
{
    Graph& graph = m_bundle.graph();
    for (const auto& [entry, tensor] : m_bareTensors) {
        const pytorch::RebuildCall call = pytorch::RebuildCall::of(*tensor);
        const pytorch::StorageRef storage = pytorch::StorageRef::of(call.argument(0));
        // The loader tells the kind of a constant by how its name starts.
        const std::string member = m_bundle.memberFor(storage, m_folder + "tensor_");
        setEntry(graph, *entry, "path_name", graph.text(member.substr(m_folder.size())));

        Object& meta = entry->get("tensor_meta");
        Object& strides = graph.collection(Kind::List);
        for (Object* stride : call.argument(3).items())
            graph.append(strides, makeSize(graph, *stride));
        setEntry(graph, meta, "strides", strides);
        setEntry(graph, meta, "storage_offset", makeSize(graph, call.argument(1)));
        setEntry(graph, meta, "device", makeDevice(graph, storage.placement));
    }
    m_bundle.members().replaceText(m_configName, pytorch::jsonOf(m_config));
}

} // namespace ckpt::torch_export
