#pragma once

#include "model/formats/contract/write_plan.h"

#include <stop_token>

namespace ckpt {

/// `Format::edit` for a format that records no devices. An export that asks for nothing else is then a copy, which
/// keeps all that a framework needs. Empty for any other export, and for a damaged file.
std::optional<WritePlan> copyIfUnchanged(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);

} // namespace ckpt
