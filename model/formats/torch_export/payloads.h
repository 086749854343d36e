#pragma once

#include "model/formats/torch_bundle/bundle.h"
#include "model/formats/torch_export/devices.h"

namespace ckpt::torch_export {

/// The weights or the constants of a program, from PyTorch 2.9 on: a JSON file gives each name a member beside it.
class Payloads {
public:
    Payloads(pytorch::Bundle& bundle, std::string configName);

    /// A dictionary, or a missing object if the config is lost.
    Object& objects() const { return *m_objects; }

    /// After an edit.
    void write();

private:
    Object& read(Object& entry);
    Object& readPickled(const std::string& name);

    pytorch::Bundle& m_bundle;
    std::string m_configName;
    std::string m_folder;
    Object& m_config;
    Object* m_objects = &Object::missing();
    std::vector<std::pair<Object*, const Object*>> m_bareTensors; ///< Each with its entry of the config first.
};

} // namespace ckpt::torch_export
