#pragma once

#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

constexpr std::string_view pickleName = "data.pkl";
constexpr std::string_view storagePrefix = "data/";
constexpr std::string_view alignmentName = ".storage_alignment";

/// The records of an archive other than its pickle and its storages, and how they are laid out.
struct ZipLayout {
    struct Record {
        std::string name; ///< Within the folder.
        SharedBytes bytes;
        bool precedesStorages;
    };

    std::string folder;
    std::uint64_t alignment = 64;
    std::vector<Record> records{};

    /// What `torch.save` writes.
    static ZipLayout usual();

    void addText(std::string_view name, std::string_view text, bool precedesStorages);
    void write(ByteSink& sink, const SavedObjects& saved) const;
};

} // namespace ckpt::pytorch
