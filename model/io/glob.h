#pragma once

#include <string>

namespace ckpt {

/// The shell's `*`, `?`, `[...]` and backslash, with no special meaning for a slash or a dot. A glob also matches its
/// own text, since an entry's path may have brackets in it.
bool matchesGlob(const std::string& glob, const std::string& text);

} // namespace ckpt
