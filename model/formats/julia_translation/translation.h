#pragma once

#include "model/formats/contract/format.h"

/// These are `Format::edit` with the other format as the result. Where that format has no form for a value, they
/// refuse if a struct would lose its type, and are empty otherwise.
namespace ckpt::julia {

std::optional<WritePlan> jld2ToBson(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);
std::optional<WritePlan> bsonToJld2(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);
std::optional<WritePlan> jlsToJld2(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);

} // namespace ckpt::julia
