#pragma once

#include "model/export/export.h"
#include "model/formats/contract/format.h"

namespace ckpt {

/// The other format that the target's extension asks for. Null for a meaningless or unchanged extension.
/// Refuses one that names a format that we cannot write.
const Format* conversionFor(const Checkpoint& source, const Format& sourceFormat, const std::string& target);

/// A warning, if Keras would choose the wrong reader for the target by its name.
std::optional<std::string> kerasNameWarning(const Checkpoint& source, const std::string& target);

/// Refuses a target that is one of the files being read, by any name or link.
void requireNotAnInput(const Checkpoint& source, const ExportRequest& request);

/// Refuses a target that exists, unless it may be replaced, and one that the disk has no room for even without the
/// drafts of dead exports.
void requireRoomFor(const WritePlan& plan, const Checkpoint& source, const ExportRequest& request);

bool writesFolder(const WritePlan& plan);

/// The paths of all that the export reads: the files of source and donor, and the folder of one that has several.
std::vector<std::string> inputsOf(const Checkpoint& source, const ExportRequest& request);

} // namespace ckpt
