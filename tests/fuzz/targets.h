#pragma once

#include "model/io/bytes.h"

#include <string>
#include <vector>

/// Each row of the table of formats is a fuzz target, with its own corpus and its own time.
namespace ckpt::test {

/// "NumPy archive" is numpy-archive. What no format recognises goes to "impostors".
std::vector<std::string> fuzzTargets();

/// Opens and exercises the input, in the current folder. False, with nothing done, if it belongs to another target.
/// An empty `target` takes any input.
bool fuzzOne(std::string_view target, ByteSpan input);

} // namespace ckpt::test
