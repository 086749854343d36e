#pragma once

#include "views/theme/theme.h"

#include <string>
#include <vector>

/// What the window remembers from one run to the next, beside the geometry that each widget keeps for itself.
namespace ckpt::preferences {

/// The latest first. They are not looked for on disk, where one dead mount would freeze the window.
std::vector<std::string> recentFiles();
void addRecentFile(const std::string& path);
void clearRecentFiles();

ColorScheme colorScheme();
void setColorScheme(ColorScheme scheme);

} // namespace ckpt::preferences
