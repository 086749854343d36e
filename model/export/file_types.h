#pragma once

#include "model/export/export_request.h"

namespace ckpt {

struct Format;

std::vector<FileType> readableFileTypes();
std::vector<FileType> conversionFileTypes();

/// The format that the target's extension asks for: the source's own if it is unchanged, or names none.
/// Refuses one that names a format that we cannot write.
const Format& targetFormatFor(const Manifest& source, const Format& sourceFormat, const std::string& target);

/// Whether the source is several files of this format, which its `edit` makes one of.
bool joinsParts(const Manifest& source, const Format& format);

} // namespace ckpt
