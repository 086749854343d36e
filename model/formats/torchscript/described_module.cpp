#include "model/formats/torchscript/described_module.h"

#include "model/core/name_table.h"
#include "model/formats/pytorch/device_records.h"
#include "model/formats/torch_bundle/json_objects.h"
#include "model/io/checked.h"

#include <charconv>

namespace ckpt::torchscript {
namespace {

using pytorch::setEntry;
using pytorch::textIn;

constexpr auto caffe2Types = nameTable<DType>({
    {"BOOL", DType::Bool},
    {"INT8", DType::Int8},
    {"INT16", DType::Int16},
    {"INT32", DType::Int32},
    {"INT64", DType::Int64},
    {"UINT8", DType::UInt8},
    {"FLOAT16", DType::Float16},
    {"FLOAT", DType::Float32},
    {"DOUBLE", DType::Float64},
});

/// Protobuf's JSON puts 64-bit numbers in quotes, and can leave out a zero.
std::uint64_t numberIn(const Object& object)
{
    if (!object.isString())
        return object.exists() ? python::countIn(object) : 0;
    std::uint64_t number = 0;
    const auto [end, failure] = std::from_chars(object.text().begin(), object.text().end(), number);
    if (failure != std::errc() || end != object.text().end())
        throw Error(ErrorKind::Malformed, "A size or an offset is not a number.");
    return number;
}

Shape numbersIn(const Object& list)
{
    limits::rank.enforce(list.items().size());
    Shape numbers(list.items().size());
    std::ranges::transform(list.items(), numbers.begin(), [](const Object* each) { return numberIn(*each); });
    return numbers;
}

/// Where attributes.pkl refers to the table of tensors. PyTorch 1.1 began with an object, and went on to a call.
const Object& tensorNumberIn(const Object& call)
{
    if (call.callee().name() == "TensorID")
        return call.state();
    return call.callee().name() == "build_tensor_from_id" ? call.argument(0) : Object::missing();
}

Object& itemAt(const std::vector<Object*>& table, std::uint64_t number)
{
    if (number >= table.size())
        throw Error(ErrorKind::Malformed, "A module refers to a tensor or an attribute that the file lacks.");
    return *table[number];
}

} // namespace

DescribedModule::DescribedModule(Bundle& bundle)
    : m_bundle(bundle), m_graph(bundle.graph()), m_model(bundle.readJson("model.json"))
{
    bundle.members().require("model.json");
    m_root = &m_graph.collection(Kind::Dict);
    if (!m_model.exists())
        return;
    bundle.members().attemptOn("model.json", [&] {
        for (const Object* description : m_model.get("tensors").items()) {
            m_tensors.push_back(&makeTensor(*description));
            m_constants.emplace(m_constants.size(), m_tensors.back());
        }
        readAttributes();
        ModuleView view = viewOf(m_model.get("mainModule"));
        view.addConstants(m_constants, m_constants.size() == m_tensors.size());
        m_root = &bundle.makeInstance(view.instance({}));
    });
}

Object& DescribedModule::makeTensor(const Object& description)
{
    const bool isQuantized = description.get("isQuantized").integer() == 1;
    const DType stored = caffe2Types.meaningOf(description.get("dataType").text()).value_or(DType::Unknown);
    const DType dtype = isQuantized ? DType::Unknown : stored;
    const TensorView view = {{},
                             checkedMultiply(numberIn(description.get("offset")), sizeOf(dtype)),
                             dtype,
                             numbersIn(description.get("dims")),
                             numbersIn(description.get("strides"))};
    return m_bundle.makeTensor(textIn(description.get("data").get("key")), view,
                               pytorch::deviceIn(description.get("device")).value_or(Placement::cpu()));
}

Object& DescribedModule::tensorNumbered(const Object& number)
{
    m_constants.erase(numberIn(number));
    return itemAt(m_tensors, numberIn(number));
}

void DescribedModule::readAttributes()
{
    const std::string name = "attributes.pkl";
    const SharedBytes bytes = m_bundle.members().read(name);
    if (!bytes)
        return;
    const std::size_t first = m_graph.size();
    for (Object* attribute : m_bundle.readPickle(name, bytes).root->items()) {
        const Object& number = tensorNumberIn(*attribute);
        m_attributes.push_back(number.exists() ? &tensorNumbered(number) : attribute);
    }
    for (std::size_t index = first; index < m_graph.size(); ++index) { // Those inside lists and dictionaries.
        if (const Object& number = tensorNumberIn(m_graph[index]); number.exists())
            m_graph[index].become(tensorNumbered(number));
    }
}

ModuleView DescribedModule::viewOf(const Object& module)
{
    ModuleView view(m_graph);
    for (const Object* parameter : module.get("parameters").items())
        view.addState(parameter->get("name"), tensorNumbered(parameter->get("tensorId")));
    for (const Object* attribute : module.get("attributes").items()) {
        if (attribute->get("id").text() == "-1") // It is a part of what __getstate__ gave.
            continue;
        Object& value = itemAt(m_attributes, numberIn(attribute->get("id")));
        if (attribute->get("type").text() == "Tensor") // Buffers are not marked.
            view.addState(attribute->get("name"), value);
        else
            view.addAttribute(attribute->get("name"), value);
    }
    if (const Object& number = module.get("getStateAttributeId"); number.exists())
        view.addState(m_graph.word("state"), itemAt(m_attributes, numberIn(number)));
    for (const Object* child : module.get("submodules").items())
        view.addState(child->get("name"), m_bundle.makeInstance(viewOf(*child).instance({})));
    return view;
}

void DescribedModule::write()
{
    const Object& descriptions = m_model.get("tensors");
    for (std::size_t index = 0; index < m_tensors.size(); ++index) {
        Object& description = descriptions.item(index);
        const pytorch::RebuildCall call = pytorch::RebuildCall::of(*m_tensors[index]);
        const pytorch::StorageRef storage = pytorch::StorageRef::of(call.argument(0));
        Object& data = m_graph.collection(Kind::Dict);
        setEntry(m_graph, data, "key", m_graph.text(m_bundle.memberFor(storage, "tensors/")));
        setEntry(m_graph, description, "data", data);
        setEntry(m_graph, description, "offset", call.argument(1));
        setEntry(m_graph, description, "strides", call.argument(3));
        setEntry(m_graph, description, "device", m_graph.text(storage.placement.toString()));
    }
    m_bundle.members().replaceText("model.json", pytorch::jsonOf(m_model));
}

} // namespace ckpt::torchscript
