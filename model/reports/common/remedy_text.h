#pragma once

#include "model/core/remedy.h"

#include <span>

/// Remedies in the terms of checkpoint-cli.
namespace ckpt {

/// The options of `export` that carry it out: "--drop-lost". Empty where it takes none.
std::string flagsOf(const Remedy& remedy);

/// A refusal or a warning, with the flags before its last full stop: "They can be left out (--drop-lost)."
std::string withFlags(std::string message, std::span<const Remedy> remedies);

/// For a remedy that has a target: the export as a line for a shell.
std::string commandFor(const Remedy& remedy, std::string_view sourcePath);

} // namespace ckpt
