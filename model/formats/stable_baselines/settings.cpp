#include "model/formats/stable_baselines/settings.h"

#include "model/codecs/base64/base64.h"
#include "model/formats/torch_bundle/json_objects.h"

#include <algorithm>

namespace ckpt::stable_baselines {
namespace {

constexpr std::string_view pickleKey = ":serialized:";
constexpr std::string_view typeKey = ":type:";

/// "deque" of "<class 'deque'>".
std::string classNameIn(std::string_view text)
{
    text.remove_prefix(text.find('\'') + 1);
    return std::string(text.substr(0, text.rfind('\'')));
}

bool recordsDevice(const Object* call)
{
    return pytorch::isEmbeddedStorage(*call) || call->callee().text() == "torch.device";
}

} // namespace

Settings::Settings(pytorch::Bundle& bundle) : m_bundle(bundle), m_objects(bundle.readJson(std::string(settingsName)))
{
    for (Object::Entry& setting : m_objects.entries()) {
        if (setting.value->find(pickleKey))
            bundle.members().attemptOn(settingsName, [&] { decode(setting); });
    }
}

/// Most pickles are spaces, schedules and the last observation. Their arrays are not the model's, so the tree shows the
/// pickle itself only if it names a class or holds something of PyTorch's.
void Settings::decode(Object::Entry& setting)
{
    Graph& graph = m_bundle.graph();
    const std::size_t firstCall = graph.calls().size();
    const SharedBytes bytes = textInMemory(fromBase64(pytorch::textIn(setting.value->get(pickleKey))));
    Pickled pickled = {setting.value, m_bundle.readPickle(std::string(settingsName), bytes), false};
    pickled.recordsDevice = std::ranges::any_of(graph.calls().subspan(firstCall), recordsDevice);
    Object& root = *pickled.objects.root;
    setting.value = pickled.recordsDevice || root.is(Kind::Global) ? &root : &readableCopyOf(*setting.value, bytes);
    m_pickled.emplace(setting.value, std::move(pickled));
}

/// As an object with fields, which an export cannot set.
Object& Settings::readableCopyOf(const Object& json, const SharedBytes& pickle)
{
    Graph& graph = m_bundle.graph();
    Object& fields = graph.collection(Kind::Dict);
    for (const auto& [name, value] : json.entries()) {
        if (name->text() != pickleKey && name->text() != typeKey)
            graph.insert(fields, *name, value->is(Kind::Dict) ? graph.text(pytorch::jsonOf(*value)) : *value);
    }
    if (fields.entries().empty())
        graph.insert(fields, graph.word("pickle"), graph.literal(Kind::ByteString, pickle));
    return m_bundle.makeInstance({.typeName = classNameIn(json.get(typeKey).text()), .state = &fields});
}

void Settings::write(bool hasChanged)
{
    for (Object::Entry& setting : m_objects.entries()) {
        const auto found = m_pickled.find(setting.value);
        if (found == m_pickled.end())
            continue;
        const Pickled& pickled = found->second;
        setting.value = pickled.json;
        if (!pickled.recordsDevice)
            continue;
        pickle::Splice bytes;
        pickle::write(bytes, pickled.objects);
        pytorch::setEntry(m_bundle.graph(), *pickled.json, pickleKey,
                          m_bundle.graph().text(toBase64(bytes.readText())));
        hasChanged = true;
    }
    if (hasChanged && m_objects.exists())
        m_bundle.members().replaceText(std::string(settingsName), pytorch::jsonOf(m_objects));
}

} // namespace ckpt::stable_baselines
