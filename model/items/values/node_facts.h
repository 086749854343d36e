#pragma once

#include "model/analysis/scan/scan_results.h"
#include "model/core/totals.h"
#include "model/items/common/tone.h"

#include <QList>

/// What there is to say about one entry of a checkpoint. Nothing here reads the file, and all of it is plain text.
namespace ckpt {

struct Fact {
    QString label;
    QString text;
    Tone tone = Tone::Neutral;
};

using Facts = QList<Fact>;

/// "layers › 1 › weight"
QString breadcrumbsOf(const Manifest& checkpoint, NodeId node);

/// One line: "float32 · 3×3×1×8 · 72 values · cpu", or the kind of a group or a plain value.
QString subtitleOf(const Manifest& checkpoint, NodeId node);

Facts factsOf(const Manifest& checkpoint, NodeId node);
Facts factsOfGroup(const Totals& totals);

/// Always the same labels. Without a summary, none has a figure.
Facts figuresOf(const Summary* summary);

struct Obstacle {
    Tone tone = Tone::Neutral;
    QString headline{};
    QString detail{};
};

/// Why a tensor has no values to look at, if it has none. `result` may be null.
std::optional<Obstacle> obstacleTo(const Manifest& checkpoint, TensorId id, const TensorResult* result);

} // namespace ckpt
