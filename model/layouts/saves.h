#pragma once

#include "model/layouts/listing.h"

#include <cstdint>
#include <optional>

/// Which entries of a folder belong together.
namespace ckpt::layouts {

struct Layout;

/// The entries of one folder that are one checkpoint.
struct Save {
    std::vector<std::string> files{};   ///< Never empty. Some may be missing. The first is the one to name it by.
    std::vector<std::string> folders{}; ///< With all that is in them.
    std::vector<std::string> state{};   ///< Those of both that only resuming needs.
    bool isWholeFolder = true;          ///< The folder is its name, and other files there are its companions.
    bool mayGrow = false;               ///< It is whole as it is, but its writer may yet add files.
    bool lacksIndex = false;
    bool standsAlone = false; ///< Its first file, if that is named, can be judged by itself.
    bool isPlainFile = false; ///< It is one file, which needs no layout.
    const Layout* layout = nullptr;
};

/// The saves in a folder, by its names and small files. At most one is the whole folder, and that comes first.
std::vector<Save> savesIn(const Listing& listing);

/// Whether the save is only a pointer to one in a subfolder, as DeepSpeed's `latest` is.
bool isPointer(const Save& save);

/// Whether a file of this name may be an index or a record that `savesIn` reads.
bool mayDescribeSave(std::string_view fileName);

/// The step that a name gives: 500 for checkpoint-500 and for global_step500.
std::optional<std::uint64_t> stepInName(std::string_view name);

} // namespace ckpt::layouts
