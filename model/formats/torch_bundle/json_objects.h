#pragma once

#include "model/formats/pytorch/storages.h"

/// JSON as the objects that Python's `json` makes of it: in their order, and with NaN and Infinity.
namespace ckpt::pytorch {

/// Throws `ErrorKind::Malformed`.
Object& parseJson(Graph& graph, std::string_view text);

std::string jsonOf(const Object& object);

/// Of a string of any length. Empty for anything else.
std::string textIn(const Object& object);

/// Gives `key` a value, whether or not the dictionary has it.
void setEntry(Graph& graph, Object& dictionary, std::string_view key, Object& value);

/// The length of the string in double quotes that `text` starts with, as far as it goes.
std::size_t lengthOfQuoted(std::string_view text);

} // namespace ckpt::pytorch
