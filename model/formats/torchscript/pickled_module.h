#pragma once

#include "model/formats/torchscript/code.h"
#include "model/formats/torchscript/module_view.h"

namespace ckpt::torchscript {

/// The layout from PyTorch 1.3 on: the module is data.pkl, and the constants of its code are constants.pkl.
class PickledModule {
public:
    PickledModule(Bundle& bundle, const Classes& classes);

    /// What the tree shows.
    Object& root() const { return *m_root; }

    /// Before an edit: reads the pickles that the tree does not show, since they record devices too.
    void readOtherPickles();

    /// After an edit.
    void write();

private:
    struct Record {
        std::string name;
        pickle::Pickle objects;
        std::string storageFolder{}; ///< Empty where the keys of its storages were left as they are.
    };

    Object& read(const std::string& stem);
    void removeTypeTags();
    void presentObjects(const Object& top);
    void reportUndeclared(const Object& object);
    ModuleView viewOf(const Object& module);

    Bundle& m_bundle;
    Graph& m_graph;
    const Classes& m_classes;
    std::vector<Record> m_records;
    std::vector<std::pair<Object*, Object>> m_typeTags; ///< Each container, and the call that it was.
    Object* m_root = nullptr;
    bool m_hasWeights = false;
};

} // namespace ckpt::torchscript
