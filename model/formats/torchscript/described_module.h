#pragma once

#include "model/formats/torchscript/module_view.h"

namespace ckpt::torchscript {

/// The layout of PyTorch 1.0 to 1.2: model.json describes the modules and a table of tensors, and attributes.pkl holds
/// the other attributes.
class DescribedModule {
public:
    explicit DescribedModule(Bundle& bundle);

    /// What the tree shows.
    Object& root() const { return *m_root; }

    /// After an edit.
    void write();

private:
    Object& makeTensor(const Object& description);
    Object& tensorNumbered(const Object& number);
    void readAttributes();
    ModuleView viewOf(const Object& module);

    Bundle& m_bundle;
    Graph& m_graph;
    Object& m_model;
    std::vector<Object*> m_tensors;
    std::map<std::size_t, Object*> m_constants; ///< The tensors that no module has claimed so far.
    std::vector<Object*> m_attributes;
    Object* m_root = nullptr;
};

} // namespace ckpt::torchscript
