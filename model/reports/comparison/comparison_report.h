#pragma once

#include "model/analysis/compare/comparison.h"

/// Every report ranks the tensors by the size of their change, and keeps names from the files as mere text.
namespace ckpt {

struct TextStyle;

/// For a terminal. Unless `withIdentical`, what did not change at all is only counted.
std::string comparisonText(const Comparison& comparison, const TextStyle& style, bool withIdentical);

/// One object, on one line.
std::string comparisonJson(const Comparison& comparison);

/// The object that stands in where there is no comparison.
std::string failedComparisonJson(std::string_view pathA, std::string_view pathB, std::string_view reason);

/// One row for each tensor and each plain value.
std::string comparisonCsv(const Comparison& comparison);

/// One page that needs no other file, and has no script.
std::string comparisonHtml(const Comparison& comparison);

/// As JSON or CSV if the name ends so, and otherwise as HTML. It replaces any file but one of those compared.
void saveComparison(const Comparison& comparison, const std::string& path);

} // namespace ckpt
