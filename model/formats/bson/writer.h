#pragma once

#include "model/codecs/julia/graph.h"
#include "model/formats/contract/write_plan.h"

namespace ckpt::bson {

/// Adds the file for a Group of variables to `plan`, which then no longer needs the graph. Refuses 2 GiB or more.
void planFile(const julia::Object* root, WritePlan& plan);

} // namespace ckpt::bson
