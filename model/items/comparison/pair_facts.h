#pragma once

#include "model/items/comparison/merged_tree.h"
#include "model/items/values/node_facts.h"

/// The window's words for a comparison. All of it is plain text.
namespace ckpt {

/// Checkpoints of different runs often have one name, and differ by their folder.
QString nameBeside(const std::string& path, const std::string& other);

QString wordFor(Change change);
Tone toneOf(Change change);

/// Also for groups ("3 of 8 differ") and metadata.
QString wordFor(const MergedTree::Row& row);
Tone toneOf(const MergedTree::Row& row);

QString remarksOn(const MergedTree& tree, const MergedTree::Row& row);

/// Always the same labels.
Facts figuresOf(const MergedTree::Row& row);

Facts factsOf(const MergedTree& tree, const MergedTree::Row& row);

} // namespace ckpt
