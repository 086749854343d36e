#pragma once

#include "model/export/export.h"
#include "model/io/error.h"

#include <QString>

/// An export in the window's words. All of it is plain text.
namespace ckpt {

/// The error's message, less the command line's options that it names.
QString refusalText(const Error& error);

/// Before an export: its format and size, what moves, and each value that is filled or left out.
QString previewText(const ExportPreview& preview);

/// After one: the same in a sentence or two.
QString outcomeText(const ExportPreview& preview);

/// A file name for a part of a checkpoint: "run/model.pt" and "encoder/fc" give "run/model.encoder.fc.pt".
std::string targetForPart(const Checkpoint& checkpoint, std::string_view partPath);

/// Replaces an extension that names a format, or else adds to the name.
std::string withExtension(const std::string& target, std::string_view extension, const Checkpoint& source);

} // namespace ckpt
