#pragma once

#include <string>

namespace ckpt {

/// Whether this session has a screen to open a window on.
bool hasDisplay();

/// Tells a user who is looking elsewhere, where the desktop has notifications. All three are plain UTF-8. Call it from
/// the window's thread.
void notifyDesktop(const std::string& sender, const std::string& title, const std::string& text);

} // namespace ckpt
