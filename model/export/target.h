#pragma once

#include "model/export/export.h"
#include "model/formats/contract/format.h"

namespace ckpt {

/// The other format that the target's extension asks for. Null for an unknown or unchanged extension.
const Format* conversionFor(const Checkpoint& source, const Format& sourceFormat, const std::string& target);

/// Refuses a target that is one of the files being read, by any name or link.
void requireNotAnInput(const Checkpoint& source, const ExportRequest& request);

/// Refuses a target that exists, unless it may be replaced, and one that the disk has no room for.
void requireRoomFor(const WritePlan& plan, const ExportRequest& request);

bool writesFolder(const WritePlan& plan);

} // namespace ckpt
