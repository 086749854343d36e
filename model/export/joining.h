#pragma once

#include "model/analysis/scan/diagnosis.h"
#include "model/export/export_request.h"
#include "model/formats/contract/format.h"

/// What an export makes of a checkpoint that is several files. For one file, these say no or do nothing.
namespace ckpt {

/// Whether the target gets the weights alone: a flat file does, and so does a folder that cannot be like the source.
bool takesOnlyWeights(const Manifest& source, const Format& target, const ExportRequest& request);

/// Whether a folder has to do without its training state, since that is damaged and the request drops what is lost.
bool dropsTrainingState(const Manifest& source, const Diagnosis& diagnosis, const ExportRequest& request);

/// Refuses to put together what is not one model, and adds to `preview` what the result lacks or should be known for.
void judgeJoin(const Manifest& source, const Diagnosis& diagnosis, const ExportRequest& request,
               ExportPreview& preview);

} // namespace ckpt
