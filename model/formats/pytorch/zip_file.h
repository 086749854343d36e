#pragma once

#include "model/formats/contract/format.h"
#include "model/formats/pytorch/zip_layout.h"

namespace ckpt::pytorch {

/// The container from PyTorch 1.6 on: one folder with data.pkl, and data/KEY for each storage.
class ZipFile {
public:
    static bool recognises(const Input& input);

    /// Reads data.pkl into `graph`. Sets the builder's format, and reports the archive's damage to it.
    ZipFile(Graph& graph, const SharedBytes& file, CheckpointBuilder& builder);

    pickle::Pickle objects;
    SharedBytes objectBytes;
    std::optional<std::uint64_t> objectOffset; ///< In the file, unless data.pkl is compressed.
    StorageTable storages;
    std::optional<Finding> damage; ///< It explains the storages that are missing.
    std::endian byteOrder = std::endian::little;
    ZipLayout layout;

private:
    class Reader;
};

} // namespace ckpt::pytorch
