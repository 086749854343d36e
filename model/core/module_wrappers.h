#pragma once

#include <array>
#include <string_view>

namespace ckpt {

/// What DataParallel, torch.compile, FSDP and activation checkpointing put around a module's names, at any depth.
constexpr auto moduleWrappers =
    std::to_array<std::string_view>({"module.", "_orig_mod.", "_fsdp_wrapped_module.", "_checkpoint_wrapped_module."});

} // namespace ckpt
