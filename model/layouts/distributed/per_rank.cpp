#include "model/analysis/roles/roles.h"
#include "model/core/text.h"
#include "model/layouts/distributed/gathering.h"
#include "model/layouts/distributed/rank_families.h"

#include <algorithm>

/// One `torch.save` for each rank, whose DTensors and ShardedTensors say which pieces they hold.
namespace ckpt::layouts {
namespace {

/// Tells entries apart where a key has a slash of its own.
std::string exactPathOf(const Checkpoint& file, NodeId id)
{
    return id == rootNode ? std::string() : exactPathOf(file, file.node(id).parent) + '\0' + file.node(id).name.text;
}

bool hasSplitTensors(const Checkpoint& file)
{
    bool found = false;
    for (const TensorId id : file.tensorIds())
        found = found || file.tensor(id).rankCount > 0;
    return found;
}

class FamilyReader {
public:
    FamilyReader(const RankFamily& family, const Place& place, Assembly& assembly)
        : m_family(family),
          m_place(place),
          m_assembly(assembly),
          m_builder(assembly.builder()),
          m_rankCount(family.statedCount().value_or(family.files.rbegin()->first + 1))
    {
    }

    void read()
    {
        std::vector<std::string> names;
        names.reserve(m_family.files.size());
        for (const auto& [rank, name] : m_family.files)
            names.push_back(name);
        auto file = m_family.files.begin();
        m_assembly.openEach(m_place, names, [&](Part& part) { take(part, file++->first); });
        const std::optional<Finding> absence = reportMissingRanks(m_family.name, m_rankCount, m_place, m_assembly);
        for (auto& [path, entry] : m_split) {
            entry.lose(absence);
            entry.lose(m_damage);
            m_joined[path] = std::move(entry).join(m_assembly, m_rankCount);
        }
        for (Kept& kept : m_kept)
            m_split.empty() ? showApart(kept) : merge(kept);
        if (m_split.empty() && m_kept.size() > 1 && m_hasWeights)
            m_assembly.report(m_place,
                              {FindingCode::NotJoined,
                               "The ranks' files do not say how their weights fit together, so each is shown apart."});
    }

    std::uint32_t rankCount() const { return m_rankCount; }

private:
    /// A file with entries that the others cannot give.
    struct Kept {
        Part part;
        std::uint32_t rank;
    };

    /// A tensor that is not split, as the first rank has it.
    struct Plain {
        SharedCheckpoint file;
        TensorId id;
        std::uint32_t rank;
        std::vector<std::pair<TensorReader, std::uint32_t>> replicas{};
    };

    void take(Part& part, std::uint32_t rank)
    {
        m_assembly.adoptFindings(part, true);
        if (part.failure)
            m_assembly.report(m_place, m_damage.emplace(*part.failure));
        if (!part.content)
            return;
        const Checkpoint& file = *part.content;
        for (const Placement& device : file.devices())
            m_builder.recordDevice(device);

        bool hasNews = !hasSplitTensors(file);
        for (const NodeId id : file.nodeIds()) {
            const std::string path = exactPathOf(file, id);
            hasNews = m_paths.insert(path).second || hasNews;
            if (const Tensor* tensor = Branch(&file, id).tensor(); tensor && tensor->rankCount > 0)
                gather(path, *tensor, part, rank);
            else if (tensor && tensor->status == TensorStatus::Ok)
                notePlain(path, {part.content, file.tensorAt(id), rank});
        }
        if (hasNews)
            m_kept.push_back({std::move(part), rank});
    }

    void gather(const std::string& path, const Tensor& tensor, const Part& part, std::uint32_t rank)
    {
        if (!m_family.statedCount())
            m_rankCount = std::max(m_rankCount, tensor.rankCount);
        Gathering& gathering = m_split.try_emplace(path, tensor.dtype(), tensor.shape()).first->second;
        if (gathering.shape() != tensor.shape()) {
            gathering.lose(
                Finding{FindingCode::Malformed,
                        printable(part.name) + " is of another model: it gives these tensors other shapes."});
            return;
        }
        if (tensor.status == TensorStatus::Corrupt)
            gathering.lose(part.failure);
        for (const RankPiece& piece : tensor.pieces)
            gathering.add({piece.offset, adoptView(*part.content, piece.view, m_builder), rank});
    }

    void notePlain(const std::string& path, const Plain& plain)
    {
        if (const auto [first, isNew] = m_plain.try_emplace(path, plain); !isNew)
            first->second.replicas.emplace_back(TensorReader(*plain.file, plain.id), plain.rank);
    }

    void merge(Kept& kept)
    {
        const Checkpoint& file = *kept.part.content;
        m_assembly.graft(kept.part, rootNode, m_place.parent, [&](NodeId id) -> std::optional<TreeCopier::Changes> {
            if (file.node(id).kind != NodeKind::Tensor)
                return TreeCopier::Changes();
            const std::string path = exactPathOf(file, id);
            if (const auto joined = m_joined.find(path); joined != m_joined.end())
                return TreeCopier::Changes{.tensor = joined->second};
            const auto plain = m_plain.extract(path);
            return plain ? TreeCopier::Changes{.tensor = adoptPlain(plain.mapped(), file.node(id).name.text)}
                         : TreeCopier::Changes();
        });
    }

    TensorId adoptPlain(const Plain& plain, std::string_view name)
    {
        const TensorId id = m_builder.adoptTensor(*plain.file, plain.id);
        const FindingCode code = name == "step" ? FindingCode::MixedSaves : FindingCode::ReplicasDiffer;
        for (const auto& [values, rank] : plain.replicas)
            m_assembly.compareLater(id, {*plain.file, plain.id}, values, replicasDiffer(plain.rank, rank, code));
        return id;
    }

    /// Without pieces that place themselves, the ranks' entries may be replicas, slices or each rank's own.
    void showApart(Kept& kept)
    {
        const NodeId group = m_rankCount == 1
                                 ? m_place.parent
                                 : m_assembly.group(m_place.parent, Segment::key("rank_" + std::to_string(kept.rank)));
        m_assembly.graft(kept.part, rootNode, group);
        m_hasWeights = m_hasWeights || (!m_place.isState && Roles(*kept.part.content).hasParameters());
    }

    const RankFamily& m_family;
    const Place& m_place;
    Assembly& m_assembly;
    CheckpointBuilder& m_builder;
    std::uint32_t m_rankCount;
    std::set<std::string> m_paths;
    std::map<std::string, Gathering> m_split;
    std::map<std::string, TensorId> m_joined;
    std::map<std::string, Plain> m_plain;
    std::vector<Kept> m_kept;
    std::optional<Finding> m_damage;
    bool m_hasWeights = false;
};

void readRanks(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("pytorch-per-rank", "PyTorch, one file a rank");
    assembly.composition().isSplit = true;
    const std::vector<RankFamily> families = RankFamily::among(save.files);
    std::uint32_t rankCount = 0;
    for (const RankFamily& family : families) {
        Place own =
            families.size() == 1 ? place : place.under(assembly.group(place.parent, Segment::key(family.subject())));
        own.isState = place.isState || (&family != &families.front() && contains(families.front().subject(), "model"));
        FamilyReader reader(family, own, assembly);
        reader.read();
        rankCount = std::max(rankCount, reader.rankCount());
    }
    assembly.builder().addProperty("Ranks", groupDigits(rankCount));
    assembly.setWeights(place, place.parent);
}

} // namespace

constexpr Layout perRankLayout = {findRankSaves, readRanks, RankFamily::mayInclude};

} // namespace ckpt::layouts
