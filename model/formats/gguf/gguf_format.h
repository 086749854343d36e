#pragma once

#include "model/formats/contract/format.h"

/// llama.cpp's file: keys with typed values, a list of tensors, and their aligned bytes.
namespace ckpt::gguf {

const Format& format();

void read(const Input& input, CheckpointBuilder& builder);
std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);

} // namespace ckpt::gguf
