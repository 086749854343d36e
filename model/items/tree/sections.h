#pragma once

#include "model/analysis/roles/roles.h"

#include <array>
#include <bitset>

namespace ckpt {

enum class Section : std::uint8_t { Weights, Optimizer, Other };

constexpr std::array allSections = {Section::Weights, Section::Optimizer, Section::Other};

/// Which parts of the tree each entry is shown in. A group is in all those that it has tensors for, and a plain value
/// stays with the tensors around it.
class Sections {
public:
    Sections() = default;
    Sections(const Manifest& checkpoint, const Roles& roles);

    /// False where every tensor is a weight. The tree then has no sections.
    bool areNeeded() const { return m_areNeeded; }

    bool holds(Section section, NodeId node) const { return m_sections[indexOf(node)].test(indexOf(section)); }
    bool isDivided(NodeId node) const { return m_areNeeded && m_sections[indexOf(node)].count() > 1; }

private:
    using Set = std::bitset<allSections.size()>;

    std::vector<Set> m_sections;
    bool m_areNeeded = false;
};

} // namespace ckpt
