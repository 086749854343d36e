#pragma once

#include "model/formats/contract/format.h"

/// Says what a file is when it is not a checkpoint that we read: a web page, an archive, another format.
namespace ckpt::impostors {

/// What a file is, as far as we can tell, and what to say about it.
struct Diagnosis {
    Finding finding;
    std::optional<FormatInfo> format{};
};

/// The registry's look-up, passed in because it depends on this folder. Null where none recognises the bytes.
using FindFormat = const Format* (*)(const Input& input);

/// A file that no format recognises.
Diagnosis diagnoseUnrecognised(const Input& input, FindFormat findFormat);

/// A checkpoint whose bytes were changed by treating it as text. Ask only about a file that failed to read: a sound
/// one may hold any bytes at all. If it is mangled, nothing that its reader found can be trusted.
std::optional<Diagnosis> diagnoseMangling(const Input& input);

/// A file that ends in a long run of zeros. Ask only about one that failed to read, where they are the likely cause.
std::optional<Finding> diagnoseZeroEnd(const Input& input);

} // namespace ckpt::impostors
