#pragma once

#include "model/formats/torch_bundle/bundle.h"

namespace ckpt::stable_baselines {

using pytorch::Graph;
using pytorch::Kind;
using pytorch::Object;

constexpr std::string_view settingsName = "data";

/// The agent's attributes, as JSON. One that JSON cannot hold is a pickle in base64, with a copy of its fields for
/// people to read. The loader ignores that copy.
class Settings {
public:
    explicit Settings(pytorch::Bundle& bundle);

    /// A dictionary, or a missing object if they are lost.
    Object& objects() const { return m_objects; }

    /// After an edit. Unless it has changed a value, only settings that record a device need to be written again.
    void write(bool hasChanged);

private:
    struct Pickled {
        Object* json;
        pickle::Pickle objects;
        bool recordsDevice;
    };

    void decode(Object::Entry& setting);
    Object& readableCopyOf(const Object& json, const SharedBytes& pickle);

    pytorch::Bundle& m_bundle;
    Object& m_objects;
    std::unordered_map<const Object*, Pickled> m_pickled; ///< By the object that is shown.
};

} // namespace ckpt::stable_baselines
