#pragma once

#include "model/formats/contract/side_files.h"
#include "model/formats/contract/tree_copier.h"
#include "model/layouts/assembly/branch.h"
#include "model/layouts/assembly/json_file.h"
#include "model/layouts/assembly/part.h"
#include "model/layouts/listing.h"
#include "model/values/tensor_reader.h"

namespace ckpt::layouts {

/// Builds one checkpoint from the files of a folder. Names are relative to a place, and never lead out of the folder;
/// a symbolic link may lead anywhere, as in a Hugging Face cache.
class Assembly {
public:
    Assembly(CheckpointBuilder& builder, const std::string& folder);

    CheckpointBuilder& builder() { return m_builder; }
    const Checkpoint& draft() const { return m_builder.draft(); }
    Composition& composition() { return m_builder.composition(); }
    Recipe& recipe() { return m_recipe; }

    /// The first call holds, so a layout names itself before it reads those that it is made of.
    void setFormat(std::string_view id, std::string_view name, std::string_view conversionExtension = {});

    std::string pathOf(const Place& place, std::string_view name) const;
    Listing list(const Place& place) const { return Listing::orEmpty(pathOf(place, "")); }

    /// For a file that a layout decodes itself. Returns the finding, which is not yet reported, if it is missing or
    /// `read` meets damage.
    std::optional<Finding> readRaw(const Place& place, const std::string& name,
                                   const std::function<void(const SharedFile&, FileId)>& read);

    /// A configuration. It is null, and reported, unless it is there and sound.
    Json readJson(const Place& place, const std::string& name);

    Part open(const Place& place, const std::string& name);

    /// Opens several files at once, and passes them on in order. None is kept that `take` does not keep.
    void openEach(const Place& place, std::span<const std::string> names, const std::function<void(Part&)>& take);

    /// The group of that name, which is made if no file has given one yet.
    NodeId group(NodeId parent, const Segment& name, GroupKind kind = GroupKind::Dictionary,
                 const std::string& typeName = {});

    /// Copies what is below `from` to under `parent`. Groups merge with those of earlier files, and any other entry
    /// that one of those has given is left out.
    void graft(Part& part, NodeId from, NodeId parent, const TreeCopier::Rule& rule = {});

    /// Reports the part's findings under its name, on whatever of it has been grafted, and sets its `failure`.
    /// Only `torch.load`'s default refuses a file that `hasOwnLoader`, which is then no finding.
    void adoptFindings(Part& part, bool hasOwnLoader = false);

    /// Opens a file, grafts all of it, and keeps it for exports. With a `groupName` it goes into a group of its own.
    const Part& addFile(const Place& place, const std::string& name, const std::string& groupName = {},
                        NodeRole role = NodeRole::Content);

    void report(const Place& place, Finding finding);

    /// For a layout that reads values itself, and has no checksum of them.
    void noteLackOfChecksums() { m_checksumsValues = false; }

    /// Has the scan compare a tensor, or a piece of it, with a second copy.
    void compareLater(TensorId tensor, const TensorReader& original, const TensorReader& copy,
                      std::shared_ptr<const Finding> ifDifferent);

    /// Records which step a file is from. Files that disagree are reported.
    void noteStep(const Place& place, const std::string& source, std::uint64_t step);

    /// `below` is the state dict that holds the weights, somewhere. Ignored for a place of training state.
    void setWeights(const Place& place, NodeId below);

    Recipe finish() &&;

private:
    /// A finding that costs no values, and the files that have it.
    struct CommonFinding {
        Finding finding;
        std::vector<std::string> files{};
    };

    struct Known {
        NodeId node;
        std::size_t graft; ///< One file can have two entries that are spelled alike.
    };

    std::optional<Finding> obstacleTo(const Place& place, const std::string& name) const;
    Part read(const Place& place, const std::string& name) const;
    void admit(const Part& part);
    void graftBelow(Part& part, TreeCopier& copier, NodeId from, NodeId parent, const TreeCopier::Rule& rule);
    Finding translated(const Finding& finding, const Part& part);

    CheckpointBuilder& m_builder;
    Recipe m_recipe;
    std::map<std::pair<NodeId, std::string>, Known> m_known;
    std::map<std::pair<FindingCode, std::string>, CommonFinding> m_commonFindings;
    std::vector<Duplicate> m_duplicates;
    std::string m_sourceOfStep;
    std::optional<NodeId> m_weightsBelow;
    std::size_t m_grafts = 0;
    std::size_t m_partCount = 0;
    bool m_checksumsValues = true;
};

} // namespace ckpt::layouts
