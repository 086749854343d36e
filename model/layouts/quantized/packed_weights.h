#pragma once

#include "model/layouts/quantized/scheme.h"

#include <stop_token>

namespace ckpt::layouts {

/// The tensors of a checkpoint that are one quantized weight.
struct PackedWeight {
    struct Array {
        std::string name; ///< See `Packing::Array`.
        NodeId node;
    };

    std::string key;
    std::string_view scheme;
    std::vector<Array> arrays{};
    std::vector<Array> ofInputs{}; ///< For quantizing the layer's activations, and of no use without the codes.
    std::optional<Decoding> decoding{};
    std::optional<Finding> obstacle{}; ///< Why there is no decoding.

    std::vector<Array> allArrays() const;
};

/// Those of one group of the tree, which came from one folder.
struct PackedGroup {
    NodeId node;
    std::string configPath;
    Json config;
    bool hasSettings = false;
    std::vector<PackedWeight> weights{};
};

/// In the checkpoint's safetensors files.
std::vector<PackedGroup> findPackedWeights(const Checkpoint& stored, const std::stop_token& stop);

} // namespace ckpt::layouts
