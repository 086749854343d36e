#pragma once

#include "model/codecs/pickle/graph.h"

namespace ckpt::python {

using pickle::Graph;
using pickle::Kind;
using pickle::Object;

/// Where a torch.nn.Module keeps what its state dict names directly.
constexpr auto moduleRegisters = std::to_array<std::string_view>({"_parameters", "_buffers", "_modules"});

/// An object as its author thinks of it, without the helpers that pickle calls to make it.
struct Instance {
    std::string typeName{};
    Graph::Objects arguments{};
    Graph::Objects items{};
    std::span<Object::Entry> entries{};
    Object* state = &Object::missing();
    bool isMapping = false;

    static Instance of(const Object& object);

    bool isModule() const;

    /// Whether its items are all of its content, as with a deque or a subclass of list.
    bool isList() const;
};

/// A legacy PyTorch file stores ("module", class, path, source) in place of a module's class.
const Object& classIn(const Object& type);

/// Python 2 has another name for the module of built-ins.
bool isBuiltin(const Object& global, std::string_view name);

/// Whether `global` is `name` in `package` or in any module below it.
bool isFrom(const Object& global, std::string_view package, std::string_view name);

/// Gives the dictionaries whose entries travel as an argument, such as Python 2's OrderedDict, entries like any other.
void spreadEntries(Graph& graph);

} // namespace ckpt::python
