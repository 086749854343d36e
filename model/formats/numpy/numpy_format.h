#pragma once

#include "model/formats/contract/format.h"

/// An .npy file is an array behind a header of text, or several such. An .npz file is a zip archive of them.
namespace ckpt::numpy {

const Format& npyFormat();
const Format& npzFormat();

/// What the one array of an .npy file is called. It is the same in every file, so that two can be compared.
constexpr std::string_view loneArrayName = "array";
constexpr std::string_view memberExtension = ".npy";

void readNpy(const Input& input, CheckpointBuilder& builder);
void readNpz(const Input& input, CheckpointBuilder& builder);
WritePlan writeNpy(const Checkpoint& content);
WritePlan writeNpz(const Checkpoint& content);
WritePlan completeNpz(const Twins& twins);

} // namespace ckpt::numpy
