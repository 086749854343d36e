#pragma once

#include "model/codecs/zip/archive.h"
#include "model/formats/contract/format.h"
#include "model/formats/pytorch/storages.h"

/// What all archives of PyTorch's zip writer have in common: one folder, and records in it.
namespace ckpt::pytorch {

/// The entry that a file starts with.
struct FirstRecord {
    explicit FirstRecord(const Input& input);

    std::string_view name;   ///< Empty if the file is no zip archive.
    std::string_view record; ///< Within its folder. Empty if it is in none.
    bool isPadded = false;   ///< PyTorch's own writer follows the name with its padding field.

    /// Whether it is the data.pkl with which `torch.save` begins.
    bool isPickle() const;
};

/// With its slash. Empty for a name that is in no folder.
std::string_view folderOf(std::string_view name);

/// PyTorch takes the folder of the first entry. Entries that a Mac added or that are misplaced are passed over.
std::string_view folderOf(const zip::Archive& archive);

/// Throws `ErrorKind::Malformed` for anything but "little" and "big".
std::endian byteOrderNamed(std::string_view text);

/// An export leaves out the members outside the folder. That loses nothing if they are only a Mac's metadata.
void reportOutsideFolder(const zip::Archive& archive, std::string_view folder, CheckpointBuilder& builder);

/// With `mayBeSkipped`, zeros that have no checksum are what `torch.serialization.skip_data` left.
StoredBytes storedBytesOf(const zip::Archive& archive, const zip::Entry& entry, bool mayBeSkipped);

} // namespace ckpt::pytorch
