#pragma once

#include "model/analysis/scan/diagnosis.h"

namespace ckpt {

/// What answers a diagnosis's verdict and findings.
std::vector<Remedy> remediesFor(const Manifest& checkpoint, const Diagnosis& diagnosis);

/// The first entry that counts against a checkpoint that is suspect or has NaN.
std::optional<NodeId> placeOfEvidence(const Manifest& checkpoint, const Diagnosis& diagnosis);

/// The first tensor in the file whose NaN or Inf counts against it.
std::optional<TensorId> firstNonFinite(const Diagnosis& diagnosis);

/// The first finding behind the verdict that has lines to copy, or null.
const Finding* findingWithSnippet(const Diagnosis& diagnosis);

/// Whether an export cannot go ahead until the user has said what becomes of lost values.
bool hasLostValues(const Manifest& checkpoint, const Diagnosis& diagnosis);

} // namespace ckpt
