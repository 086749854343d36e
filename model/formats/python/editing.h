#pragma once

#include "model/formats/python/tree.h"

namespace ckpt::python {

/// What is opaque becomes None.
Object& objectFor(Graph& graph, const Value& value);

/// Carries out `edits` on the graph that the context's tree was built from, and starts the plan with what it has to
/// say. Empty if they need a change that the graph has no place for.
std::optional<WritePlan> applyEdits(Context& context, const Libraries& libraries, const Origins& origins,
                                    const Edits& edits);

} // namespace ckpt::python
