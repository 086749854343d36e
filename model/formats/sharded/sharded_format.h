#pragma once

#include "model/formats/contract/format.h"

/// One state dict in several files, and a JSON index that says which tensor is in which, as Hugging Face saves them.
namespace ckpt::sharded {

/// The registry's functions. It depends on this folder, so they are passed in.
struct Formats {
    SharedCheckpoint (*open)(const std::string& path, const std::stop_token& stop);
    const Format* (*formatOf)(const Checkpoint& checkpoint);
};

bool recognises(const Input& input);
void read(const Input& input, CheckpointBuilder& builder, const Formats& formats);

/// Plans a folder: each shard as its own format edits or writes it, and then the index.
std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop,
                              const Formats& formats);

/// The index among the `names` of a folder. Of several, the one that Transformers would take; if there is no such
/// one, it throws.
std::optional<std::string> chooseIndex(std::span<const std::string> names);

} // namespace ckpt::sharded
