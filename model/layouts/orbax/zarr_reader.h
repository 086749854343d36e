#pragma once

#include "model/formats/contract/pieces.h"
#include "model/layouts/orbax/store.h"
#include "model/layouts/orbax/zarr_description.h"

namespace ckpt::layouts::orbax {

/// Makes tensors of the arrays in a store. It locates their chunks, and decodes none.
class ZarrReader {
public:
    /// With `storesZeros`, the writer has said that it leaves out no chunk.
    ZarrReader(Store& store, CheckpointBuilder& builder, bool storesZeros)
        : m_store(store), m_builder(builder), m_storesZeros(storesZeros)
    {
    }

    /// A tensor without values, and a finding, for an array that cannot be read.
    TensorId addArray(const std::string& name, const Placement& placement);

    /// For an array of one element, which Orbax restores as a Python number. Empty if it cannot be read.
    std::optional<Value> readScalar(const std::string& name);

private:
    struct Chunk {
        Shape offset;
        Storage storage; ///< It has no bytes if the chunk was left out.
    };

    ZarrDescription describe(const std::string& name);
    std::vector<Chunk> locateChunks(const std::string& name, const ZarrDescription& array);
    void addChunksOfKey(const ZarrDescription& array, const std::string& key, const Shape& origin,
                        std::vector<Chunk>& chunks);
    Storage storageOf(const ZarrDescription& array, const std::string& key, const std::optional<Blob>& blob);
    TensorId join(const ZarrDescription& array, std::vector<Chunk> chunks, const Placement& placement);

    Store& m_store;
    CheckpointBuilder& m_builder;
    bool m_storesZeros;
    Budget m_chunks{limits::pieces};
    Budget m_absentChunks{limits::nodes};
};

} // namespace ckpt::layouts::orbax
