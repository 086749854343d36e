#pragma once

#include "model/layouts/assembly/assembly.h"
#include "model/layouts/saves.h"

namespace ckpt::layouts {

/// One row of the table in saves.cpp.
struct Layout {
    /// It may read small files, and throws nothing for what is in them.
    std::vector<Save> (*find)(const Listing& listing) = nullptr;

    /// Adds the save to the assembly, with findings for what is missing or does not fit.
    void (*read)(const Save& save, const Place& place, Assembly& assembly) = nullptr;

    /// Whether a file of this name may be one that cannot stand alone. Only then is its folder listed.
    bool (*needsFolder)(std::string_view fileName) = nullptr;

    bool onlyPoints = false;
};

extern const Layout pipelineLayout;
extern const Layout sentenceLayout;
extern const Layout trainerLayout;
extern const Layout modelLayout;
extern const Layout latestLayout;
extern const Layout zeroLayout;
extern const Layout dcpLayout;
extern const Layout dcpSafetensorsLayout;
extern const Layout perRankLayout;
extern const Layout orbaxLayout;
extern const Layout kerasLayout;
extern const Layout ggufLayout;
extern const Layout savedModelLayout;
extern const Layout bundleLayout;
extern const Layout onnxLayout;
extern const Layout shardsLayout;
extern const Layout cacheLayout;

/// Whether any layout says so.
bool needsFolder(std::string_view fileName);

/// Reads the one save in the place's folder. False if there is none, or if it is only another pointer.
bool readSaveIn(const Place& place, Assembly& assembly);

/// One save of the listing's files whose names pass `belongs`, or none if no name does.
std::vector<Save> saveOfFiles(const Listing& listing, bool (*belongs)(std::string_view fileName));

/// A save for each file that `ownerOf` names for another, whether it is there or not. That is empty for most files.
std::vector<Save> savesByOwner(const Listing& listing, std::string (*ownerOf)(std::string_view fileName));

/// Reads whatever `builder`'s path names, as `openCheckpoint` does. Empty unless that is several files.
std::optional<Recipe> readPath(CheckpointBuilder& builder);

} // namespace ckpt::layouts
