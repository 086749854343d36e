#pragma once

#include <string>
#include <string_view>

namespace ckpt {

std::string toBase64(std::string_view bytes);

/// Throws `ErrorKind::Malformed`.
std::string fromBase64(std::string_view text);

} // namespace ckpt
