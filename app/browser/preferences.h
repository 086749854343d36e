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

/// What a tab shows, such that it can be opened again.
struct Tab {
    enum class Kind : std::uint8_t { None, File, Comparison, Run };

    Kind kind = Kind::None;
    std::string path{};
    std::string otherPath{}; ///< B, of a comparison.
};

/// They are forgotten as they are read, so that a file which brings the program down does so only once.
std::vector<Tab> takeTabs();
void setTabs(const std::vector<Tab>& tabs);

ColorScheme colorScheme();
void setColorScheme(ColorScheme scheme);

} // namespace ckpt::preferences
