#pragma once

#include "model/core/checkpoint.h"

/// What an export dialog needs to know about a checkpoint. Nothing here touches the disk.
namespace ckpt {

struct DeviceUse {
    Placement device;
    std::uint64_t tensors = 0; ///< 0 where only another kind of object names the device.
    std::uint64_t bytes = 0;
};

/// Every recorded device, then the CPU if a tensor is there.
std::vector<DeviceUse> deviceUses(const Checkpoint& checkpoint);

/// What a wrapper such as DataParallel or torch.compile put before the names: "module.", "_orig_mod.". May be empty.
std::string wrapperPrefix(const Checkpoint& checkpoint);

/// Keras 3 takes a file for its own weights by this end of its name, and any other .h5 file for one of Keras 2.
constexpr std::string_view kerasWeightsSuffix = ".weights.h5";

/// NAME.TAG.EXT beside the source. For shards it is a folder beside theirs.
std::string taggedTarget(const Checkpoint& checkpoint, const std::string& tag);

/// NAME.cpu.EXT, or NAME.cuda0.EXT.
std::string suggestedTarget(const Checkpoint& checkpoint, const Placement& device = Placement::cpu());

struct FileType {
    std::string_view name;
    std::vector<std::string_view> extensions; ///< With their dots; the usual one first.
};

std::vector<FileType> readableFileTypes();
std::vector<FileType> conversionFileTypes();

} // namespace ckpt
