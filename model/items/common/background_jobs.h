#pragma once

#include "model/jobs/job_runner.h"

namespace ckpt {

/// The runner whose callbacks arrive through the application's event loop. It lasts as long as the application object,
/// and is for that object's thread alone.
///
/// The window's engine runs on it. Item models use it directly only to sort, lay out or free results that they already
/// have, which for 100,000 rows would stall the window.
JobRunner& backgroundJobs();

} // namespace ckpt
