#pragma once

#include "model/watch/types/candidate.h"

/// What a name says about a file. Content decides the format, but an empty or half-written file has only its name.
namespace ckpt::watch {

NameKind kindOfName(std::string_view fileName);

/// Whether the extension is one that records of a run seldom have.
bool hasModelExtension(std::string_view path);

/// Whether a folder is one that tools keep for themselves, or that will be renamed.
bool isSkippedFolder(std::string_view folderName);

/// Whether a relative path may be temporary, though it could also be meant: tmp-checkpoint-500/model.pt, tmpa1b2.pt.
bool mayBeTemporary(std::string_view path);

/// Whether a path has a number that can place it in a run, as epoch_3.pt has and best.jld2 has not.
bool isNumbered(std::string_view path);

} // namespace ckpt::watch
