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
};

/// Those in the checkpoint's safetensors files.
std::vector<PackedWeight> findPackedWeights(const Checkpoint& stored, const std::stop_token& stop);

} // namespace ckpt::layouts
