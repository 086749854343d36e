#pragma once

#include "model/core/text.h"
#include "model/formats/impostors/impostors.h"

/// What the files of this folder share.
namespace ckpt::impostors {

constexpr std::string_view utf8Mark = "\xEF\xBB\xBF";

/// Each is empty where the file is not of its kind.
std::optional<Diagnosis> diagnoseForeignFormat(const Input& input);
std::optional<Diagnosis> diagnoseWrapper(const Input& input, FindFormat findFormat);
std::optional<Diagnosis> diagnoseText(const Input& input);

/// Up to `size` bytes from the end of the file.
std::string lastBytes(const Input& input, std::uint64_t size);

bool hasAt(std::string_view text, std::size_t offset, std::string_view part);

/// Whether there are no control codes but those of plain text.
bool isText(std::string_view bytes);

} // namespace ckpt::impostors
