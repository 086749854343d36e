#pragma once

#include "model/formats/contract/twins.h"

/// For the formats that are a zip archive of files which stand alone.
namespace ckpt {

struct ZipMember {
    std::string name;
    SharedBytes bytes; ///< Decompressed.
    std::optional<std::uint32_t> crc32{};
    bool isWhole = true;
    bool isCompressed = false;
};

/// The members that a loader would see, and the one that a cut runs through.
std::vector<ZipMember> membersOf(const SharedBytes& file, const std::stop_token& stop);

/// The whole ones of `own`, and the twin's in place of the others and after them.
std::vector<ZipMember> completeMembers(const Twins& twins, std::vector<ZipMember> own,
                                       const std::vector<ZipMember>& twin);

WritePlan planZip(std::vector<ZipMember> members);

/// `Format::edit`. Like `copyIfUnchanged`, but whole members in a damaged archive are packed anew.
std::optional<WritePlan> copyOrRepack(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);

} // namespace ckpt
