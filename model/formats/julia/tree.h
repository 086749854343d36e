#pragma once

#include "model/core/checkpoint_builder.h"
#include "model/formats/julia/advice.h"

namespace ckpt::julia {

/// What a JLD2, BSON or .jls file holds.
struct Contents {
    Contents(Library writtenBy, std::stop_token stop) : library(writtenBy), graph(std::move(stop)) {}

    Library library;
    Graph graph;
    Ref root = nullptr; ///< A Group of the file's variables.
    std::vector<Finding> findings;
    std::vector<Property> properties;

    /// The finding for some damage, which is added to the file's once.
    const Finding* noteDamage(Finding finding);

    /// The same for a file that ends before its recorded size.
    const Finding* noteCut(std::uint64_t recordedSize, std::uint64_t actualSize);

    /// Sets the root from names and values in turn, and works out what only the whole graph tells.
    void finish(Refs variables);

private:
    std::map<std::string, const Finding*> m_damageByMessage;
};

/// The way back from a tree to the objects that it shows.
struct TreeIndex {
    struct Key {
        Ref dictionary = nullptr;
        Ref key = nullptr;
    };

    Refs tensors;          ///< The `FoundArray::identity` for each tensor id. Null for a part of another tensor.
    std::vector<Key> keys; ///< For each node id. Null for a node that is no entry of a dictionary.
};

/// Fills the builder with the contents, as their author thinks of them.
TreeIndex buildTree(const Contents& contents, CheckpointBuilder& builder);

} // namespace ckpt::julia
