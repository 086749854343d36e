#pragma once

#include <optional>
#include <string_view>

namespace ckpt::python {

/// What a function of Python or of a common library does that no checkpoint needs.
struct Danger {
    std::string_view effect; ///< It completes "which ...".

    /// Settings can hold a function such as `numpy.load` for later. None holds `os.system`, and an object that gets one
    /// in its state can be made to call it, so naming those is enough.
    bool onlyIfCalled = false;
};

/// `name` is dotted. It may lead through other modules and on into attributes, as in "torch.hub.os.system.__call__".
std::optional<Danger> dangerOf(std::string_view name);

/// Whether `word`, one of the names that a function's bytecode uses, is a way to run a command or more code.
bool runsSomething(std::string_view word);

} // namespace ckpt::python
