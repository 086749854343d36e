#pragma once

#include "model/engine/engine.h"

namespace ckpt {

class JobRunner;

/// The engine that works on this machine's files and GPUs. It is for the home thread of `runner`, which must outlive
/// it.
std::unique_ptr<Engine> makeLocalEngine(JobRunner& runner, gpu::WorkerOptions gpuWorker = {});

} // namespace ckpt
