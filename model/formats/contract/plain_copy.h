#pragma once

#include "model/formats/contract/write_plan.h"

#include <stop_token>

namespace ckpt {

/// Whether it is damage after which entries may be missing or wrong, as opposed to damage that any export cures.
bool mayHaveTakenEntries(const Finding& finding);

/// Whether `edits` ask for nothing that `source` is not already.
bool changesNothing(const Checkpoint& source, const Edits& edits);

/// `Format::edit` for a format that records no devices. An export that asks for nothing else is then a copy, which
/// keeps all that a framework needs. Empty for any other export, and for a damaged file.
std::optional<WritePlan> copyIfUnchanged(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);

} // namespace ckpt
