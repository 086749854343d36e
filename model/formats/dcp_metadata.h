#pragma once

#include "model/formats/contract/format.h"

namespace ckpt {

/// The index that torch.distributed.checkpoint writes: `.metadata`, or one rank's `__N.metadata`.
struct DcpMetadata {
    /// Where one `torch.save` archive lies within a rank's file.
    struct Item {
        std::string file;
        ByteRange range;
        std::vector<std::string> transforms;
    };

    struct Chunk {
        Shape offset;
        Shape shape;
        std::optional<Item> item; ///< Empty if the index does not say where it is.
    };

    /// A tensor, or any other object as one chunk with no axes.
    struct Entry {
        std::string name;
        std::vector<Segment> path; ///< In the state dict that was saved. It is never empty.
        bool isTensor = false;
        DType dtype = DType::Unknown;
        Shape shape{};
        std::vector<Chunk> chunks{};
    };

    std::vector<Entry> entries;

    static bool recognises(std::string_view head);

    /// Throws for damage. It is a pickle, so `builder` gets the findings about what loading it would run.
    static DcpMetadata read(const SharedBytes& file, CheckpointBuilder& builder);
};

} // namespace ckpt
