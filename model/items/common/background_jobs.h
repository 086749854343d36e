#pragma once

#include "model/document/job.h"

namespace ckpt {

/// The runner whose callbacks arrive through the application's event loop. It lasts as long as the application object,
/// and is for that object's thread alone.
JobRunner& backgroundJobs();

} // namespace ckpt
