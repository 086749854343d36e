#pragma once

#include "model/formats/contract/write_plan.h"

#include <stop_token>

namespace ckpt::layouts {

/// `Format::edit` for a folder that is not split over ranks.
std::optional<WritePlan> editFolder(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);

} // namespace ckpt::layouts
