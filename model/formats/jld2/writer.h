#pragma once

#include "model/formats/contract/write_plan.h"
#include "model/formats/jld2/reader.h"

namespace ckpt::jld2 {

/// Adds the file for `contents` to `plan`, which then no longer needs them. If they came from a `source`, the file
/// keeps its format version and its compression; a part that JLD2 did not write is `ErrorKind::Unsupported`.
/// Some of the objects may be those of a `second` file.
void planFile(julia::Contents& contents, const ParsedFile* source, WritePlan& plan, ParsedFile* second = nullptr);

} // namespace ckpt::jld2
