#pragma once

#include "model/analysis/compare/comparison.h"
#include "model/values/indices.h"

/// The words that the terminal, the reports and the window share. Names in them have been through `printable`.
namespace ckpt {

/// "41 of 63 changed, 20 identical, 1 added, 1 removed."
std::string headlineOf(const Comparison& comparison);

/// How the names were paired: what was inferred, and how many matched.
std::string pairingSummary(const Comparison& comparison);

/// Damage to either file, and rules that did not work.
std::vector<std::string> cautionsOf(const Comparison& comparison);

/// What the figures do not say: what quantizing cost, a change of dtype, shape or placement, new NaN, or why there are
/// no figures.
std::string remarksOn(const Comparison& comparison, const TensorPair& pair);

/// "3 → 4"
std::string remarksOn(const ValuePair& pair);

/// Elements changed, relative L2, L2, cosine, the largest difference and its index. Empty where nothing differs.
std::array<std::string, 6> figuresOf(const Comparison& comparison, const TensorPair& pair);

/// Four significant digits.
std::string figureText(double number);

/// Enough digits to tell it from 1.
std::string cosineText(double cosine);

std::string decibelText(double decibels);

/// A row-major position as an index, counted as A's framework counts.
Shape indexInA(const Comparison& comparison, const TensorPair& pair, std::uint64_t position);

} // namespace ckpt
