#pragma once

#include "model/layouts/assembly/json_file.h"

#include <map>

namespace ckpt::layouts::orbax {

/// Where each array lay, from the file `_sharding`. A single device is named, but a mesh has only its devices' numbers.
class Shardings {
public:
    explicit Shardings(const Json& file);

    /// The CPU for an array on a mesh, and for one that is not listed.
    Placement placementOf(const std::string& array) const;

    /// Adds each mesh as a property, and a group that says how each array was divided over its mesh.
    void describeMeshes(CheckpointBuilder& builder, NodeId parent) const;

private:
    struct Sharding {
        Placement device{};
        std::string mesh{};
        std::string partition{}; ///< Empty unless it is on a mesh.
    };

    std::map<std::string, Sharding> m_byArray;
};

} // namespace ckpt::layouts::orbax
