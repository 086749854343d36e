#pragma once

#include "model/formats/python/instance.h"

namespace ckpt::python {

/// What loading the graph would do to run a command or code, each as the end of "Loading it would ...". The most
/// telling comes first.
///
/// dill and cloudpickle store a lambda or a script's own class as bytecode. Loading defines such a function, as an
/// import would, and does not run it. So it counts only if the pickle goes on to call it.
std::vector<std::string> findDangers(Graph& graph);

} // namespace ckpt::python
