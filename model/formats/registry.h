#pragma once

#include "model/formats/contract/format.h"

namespace ckpt {

/// Every format, in the order in which they are asked.
std::span<const Format* const> allFormats();

/// Chosen by content. Null if none recognises it.
const Format* formatOf(const Input& input);

/// The format that an open file was read by. Null for a folder, and where the reading was set aside: the file is past a
/// limit, mangled as text, or a piece of something that we do not read.
const Format* formatOf(const Checkpoint& checkpoint);

/// Reads the structure of one file by itself, and none of its tensor values. Whatever goes wrong is a finding of the
/// result; only cancelling throws. For a path that a user gave, see `openCheckpoint` in model/layouts.
SharedCheckpoint openFile(const std::string& path, const std::stop_token& stop = {});

/// The same for bytes that are not a file.
SharedCheckpoint readCheckpoint(const Input& input, const std::stop_token& stop = {});

/// What `openFile` attempts, for a caller that has more to add.
void readFile(CheckpointBuilder& builder, const std::string& path);

/// Runs `read`, and turns a failure into a finding. Damage keeps what was read before it.
void attempt(CheckpointBuilder& builder, const std::function<void()>& read);

using Editor = decltype(Format::edit);

/// What turns a file of one format into a file of the other with its objects intact: the format's own `edit` if the
/// two are one. Null where only `write` can do it, from the tree.
Editor editorFor(const Format& source, const Format& target);

} // namespace ckpt
