#pragma once

#include "model/formats/contract/format.h"

namespace ckpt {

/// Every format, in the order in which they are asked.
std::span<const Format* const> allFormats();

/// Chosen by content. Null if none recognises it.
const Format* formatOf(const Input& input);

/// The format that an open checkpoint was read by. Null if there is none, or if its reading was set aside: the file is
/// past a limit, mangled as text, or a piece of something that we do not read.
const Format* formatOf(const Checkpoint& checkpoint);

/// Reads the structure of a file, or of the sharded checkpoint in a folder, and none of its tensor values.
/// Whatever goes wrong is a finding of the result; only cancelling throws.
SharedCheckpoint openCheckpoint(const std::string& path, const std::stop_token& stop = {});

/// The same for bytes that are not a file.
SharedCheckpoint readCheckpoint(const Input& input, const std::stop_token& stop = {});

using Editor = decltype(Format::edit);

/// What turns a file of one format into a file of the other with its objects intact: the format's own `edit` if the
/// two are one. Null where only `write` can do it, from the tree.
Editor editorFor(const Format& source, const Format& target);

/// The files that an index of shards lists, relative to its folder, without opening them. Throws for damage.
std::vector<std::string> shardNamesIn(const ByteSource& index);

} // namespace ckpt
