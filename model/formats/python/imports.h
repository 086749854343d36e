#pragma once

#include "model/core/checkpoint_builder.h"
#include "model/formats/python/instance.h"

#include <set>

namespace ckpt::python {

/// The classes and functions that loading a file would import.
class Imports {
public:
    void collect(Graph& graph);

    bool hasPackage(std::string_view package) const;

    /// A note that lists them, and an error if loading would run a command or code.
    void report(CheckpointBuilder& builder) const;

private:
    std::set<std::string, std::less<>> m_names;
    std::vector<std::string> m_dangers;
};

} // namespace ckpt::python
