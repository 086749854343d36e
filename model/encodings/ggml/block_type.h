#pragma once

#include "model/encodings/expansion.h"
#include "model/encodings/floats.h"

/// ggml's quantized types, in which each block of weights holds its own scales.
namespace ckpt::encodings::ggml {

class Block; // block.h

/// One row of the table in block_type.cpp.
struct BlockType {
    std::uint32_t id; ///< As GGUF numbers it.
    std::string_view name;
    std::size_t length; ///< In weights.
    std::size_t size;   ///< In bytes.

    /// Sets the codes and scales of some blocks from their bytes. Null for a type that we only know by name.
    void (*unpack)(const BlockType& type, Block first, std::size_t count) = nullptr;

    double usualError = 0; ///< See `Packing`.

    /// The fields of more than one byte, which a big-endian file swaps. Empty where ggml does not say.
    std::optional<std::vector<ByteRange>> wideFields{};

    const Levels* levels = nullptr; ///< What the codes stand for, if not for themselves.
};

std::span<const BlockType> allBlockTypes();

/// Null for a plain type, and for one from the future.
const BlockType* blockTypeOf(std::uint32_t id);

/// The weights in these blocks. The type must have `unpack`, and for big-endian blocks `wideFields`.
Floats decoded(const BlockType& type, SharedBytes blocks, std::endian byteOrder = std::endian::little);

} // namespace ckpt::encodings::ggml
