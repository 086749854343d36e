#pragma once

#include "model/analysis/scan/scan_results.h"
#include "model/items/tree/outline.h"

#include <QString>

/// What a row puts on the clipboard.
namespace ckpt {

/// How the framework's language reaches a node of what it has loaded: `checkpoint["model"].layers[1].weight`.
/// Empty where the name of a step is lost.
QString expressionFor(const Manifest& checkpoint, NodeId node);

/// A line for each fact, with a tab before its value. Figures are exact, and left out where they are not known.
QString statisticsText(const Outline& outline, const ScanResults& results, RowId row);

} // namespace ckpt
