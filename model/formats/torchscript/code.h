#pragma once

#include "model/formats/python/library.h"

/// What can be told from TorchScript's printed code without compiling it.
namespace ckpt::torchscript {

struct ClassDeclaration {
    bool isModule = false;
    bool hasMethods = false;
    bool listsBuffers = false;                  ///< PyTorch does so from 1.6 on.
    std::set<std::string, std::less<>> state{}; ///< The names of its parameters and buffers.

    /// Whether a tensor under this name is in the module's state dict. LibTorch's `torch::save` writes no methods, and
    /// does not list its buffers as such.
    bool holdsState(std::string_view name) const { return !listsBuffers || !hasMethods || state.contains(name); }
};

/// By their full names: "__torch__.torch.nn.modules.linear.Linear".
using Classes = std::map<std::string, ClassDeclaration, std::less<>>;

/// Adds the classes of the file that holds the code of `module`.
void declareClasses(std::string_view code, const std::string& module, Classes& classes);

/// The code with the devices that it names moved. Those that it only compares with stay.
std::string relocateCode(std::string_view code, const python::Relocate& relocate);

} // namespace ckpt::torchscript
