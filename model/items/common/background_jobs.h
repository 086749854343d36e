#pragma once

#include "model/analysis/scan/scan.h"
#include "model/document/job.h"

namespace ckpt {

/// The runner whose callbacks arrive through the application's event loop. It lasts as long as the application object,
/// and is for that object's thread alone.
JobRunner& backgroundJobs();

/// For work inside `job`. Calls `report` on the home thread, and only for a step that a progress bar can show.
ProgressCallback progressReporter(const JobContext& job, std::function<void(double share)> report);

} // namespace ckpt
