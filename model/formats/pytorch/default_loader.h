#pragma once

#include "model/formats/pytorch/storages.h"

/// What `torch.load` accepts with `weights_only=True`, its default from PyTorch 2.6 on.
namespace ckpt::pytorch {

bool isAllowedByDefault(const Object& global);

/// The same object as protocol 2 spells it, for bytes, a set, or Python 2's long text. Null for any other.
Object* inProtocol2(Graph& graph, const Object& object);
void respellInProtocol2(Graph& graph);

enum class Packaging : std::uint8_t { Zip, Legacy, LegacyStream };

/// Why it refuses a file.
struct LoaderRefusal {
    std::string cause;            ///< A clause that follows "because".
    bool isFixedByExport = false; ///< What an export keeps loads once it is in a zip and in protocol 2.

    /// `tree` is the one that was built from `graph`.
    Finding asFinding(Graph& graph, const Checkpoint& tree) const;
};

std::optional<LoaderRefusal> refusalOf(Graph& graph, const pickle::Pickle& pickle, Packaging packaging);

} // namespace ckpt::pytorch
