#pragma once

#include "model/analysis/scan/diagnosis.h"
#include "model/reports/common/json_writer.h"
#include "model/reports/common/text_layout.h"

namespace ckpt {

/// What `show`, `check` and `watch` say about one checkpoint. docs/command-line.md describes the JSON.
struct CheckReport {
    const Manifest& checkpoint;
    const ScanResults& results;
    const Diagnosis& diagnosis;

    /// One object, on one line with no line end.
    std::string toJson() const;

    /// The tree with whatever statistics are known, then the verdict and the findings.
    /// Those come last so that they stay on the screen.
    std::string toText(const TextStyle& style, bool withTree) const;

    std::string treeText(const TextStyle& style) const;
    std::string verdictText(const TextStyle& style) const;
    std::string findingsText(const TextStyle& style) const;
};

/// The "findings" field, with an entry for each place, for any report that has findings.
void writeFindings(JsonWriter& json, const Manifest& checkpoint, std::span<const Finding> findings);

Ink inkOf(Verdict verdict);

} // namespace ckpt
