#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/registry.h"
#include "model/layouts/distributed/zero_partitions.h"

#include <algorithm>

/// DeepSpeed: the float32 weights and the moments lie flat in each rank's optimizer file, and the model files say how
/// to cut them. Stage 3 has a model file for each rank, and stages 1 and 2 one with all the weights, rounded.
namespace ckpt::layouts {
namespace {

bool isZeroModelFile(std::string_view name)
{
    return name.ends_with("model_states.pt") && (contains(name, "mp_rank_") || name.starts_with("layer_"));
}

/// A file that was given a prefix of its own is no longer a part of any save.
bool isZeroFile(std::string_view name)
{
    return isAmong(name.substr(0, name.find('_')), {"mp", "zero", "bf16", "layer", "expp"}) &&
           (isZeroModelFile(name) || (name.ends_with("_optim_states.pt") && contains(name, "mp_rank_")));
}

std::uint32_t dataRankOf(std::string_view name)
{
    return NumberedName::behind(name, "zero_pp_rank").value_or(NumberedName()).number;
}

/// How the model is divided, if in more ways than ZeRO's. Otherwise empty.
std::string otherParallelismOf(const Save& save, const Listing& listing)
{
    for (const std::string& name : save.files) {
        if (contains(name, "expert") || name.starts_with("expp_"))
            return "expert parallelism";
        if (name.starts_with("layer_"))
            return "pipeline parallelism";
    }
    for (const std::string& name : save.files) {
        if (NumberedName::behind(name, "mp_rank").value_or(NumberedName()).number > 0)
            return "tensor parallelism";
    }
    return listing.hasFolder("offloaded_tensors") ? "offloading to NVMe" : "";
}

std::vector<ZeroParameter> parametersIn(const Branch& shapes)
{
    std::vector<Branch> groups = shapes.children();
    if (!groups.empty() && groups.front().value()) // One dictionary, in place of a list of them.
        groups = {shapes};
    std::vector<ZeroParameter> parameters;
    for (std::size_t group = 0; group < groups.size(); ++group) {
        for (const Branch& entry : groups[group].children()) {
            if (const std::optional<Shape> shape = entry.numbers())
                parameters.push_back({entry.name(), *shape, group});
        }
    }
    return parameters;
}

class ZeroReader {
public:
    ZeroReader(const Save& save, const Place& place, Assembly& assembly) : m_place(place), m_assembly(assembly)
    {
        for (const std::string& name : save.files)
            (isZeroModelFile(name) ? m_modelFiles : m_optimizerFiles).push_back(name);
        std::ranges::sort(m_modelFiles, {}, dataRankOf);
        std::ranges::sort(m_optimizerFiles, {}, dataRankOf);
        m_isStage3 = !m_modelFiles.empty() && m_modelFiles.back().starts_with("zero_pp_rank");
    }

    /// Returns what keeps the files from being joined, if anything does.
    std::string read()
    {
        if (!openModel())
            return {};
        const Branch model(m_model.content.get());
        if (model["mp_world_size"].count() > 1U)
            return "tensor parallelism";
        countRanks();
        m_assembly.builder().addProperty("Ranks", groupDigits(m_rankCount));
        if (m_isStage3)
            gatherFrozen();

        const std::vector<ZeroParameter> parameters = parametersIn(model["param_shapes"]);
        ZeroPartitions partitions(parameters, m_rankCount, m_assembly);
        if (!parameters.empty())
            readOptimizerFiles(partitions);
        const bool isJoined = !parameters.empty() && (m_isStage3 || !m_loss);
        if (isJoined)
            m_weights.merge(partitions.joinWeights(m_loss));
        else if (!parameters.empty())
            m_assembly.report(m_place,
                              {FindingCode::RoundedWeights, "The float32 weights cannot be joined, so the weights here "
                                                            "are the model file's, in the precision of training."});
        addWeights();
        if (isJoined && m_firstOptimizer.content)
            partitions.addOptimizer(m_firstOptimizer, m_assembly.group(m_place.parent, Segment::key("optimizer")),
                                    m_loss);
        addRestOfModelFile();
        return {};
    }

private:
    /// Takes the first model file that is sound, or else the first.
    bool openModel()
    {
        for (const std::string& name : m_modelFiles) {
            Part part = m_assembly.open(m_place, name);
            const bool isSound =
                part.content && std::ranges::none_of(part.content->findings(), [](const Finding& each) {
                    return each.verdict() >= Verdict::Corrupt;
                });
            if (isSound || m_model.name.empty())
                m_model = std::move(part);
            if (isSound)
                break;
        }
        if (m_modelFiles.empty())
            m_assembly.report(m_place,
                              {FindingCode::MissingShard,
                               "The save has no *_model_states.pt, which gives the weights their names and shapes."});
        else if (!m_model.content)
            m_assembly.report(m_place, *m_model.failure);
        return m_model.content != nullptr;
    }

    void countRanks()
    {
        std::optional<std::uint64_t> count;
        if (!m_optimizerFiles.empty()) {
            const SharedCheckpoint first =
                openFile(m_assembly.pathOf(m_place, m_optimizerFiles.front()), m_assembly.builder().stopToken());
            count = partitionCountIn(Branch(first.get())["optimizer_state_dict"]);
        }
        count = count ? count : Branch(m_model.content.get())["dp_world_size"].count();
        limits::ranks.enforce(count.value_or(0));
        m_rankCount = std::max(count ? static_cast<std::uint32_t>(*count) : dataRankOf(m_modelFiles.back()) + 1, 1U);
    }

    static std::optional<std::uint64_t> partitionCountIn(const Branch& state)
    {
        const Shape counts = state["partition_count"].numbers().value_or(Shape());
        return counts.empty() ? state["partition_count"].count() : std::ranges::max(counts);
    }

    /// False for a file that a save with more ranks left behind.
    bool belongs(const Part& part)
    {
        if (dataRankOf(part.name) < m_rankCount)
            return true;
        m_assembly.report(m_place,
                          {FindingCode::MixedSaves, printable(part.name) + " is left from a save with more than " +
                                                        counted(m_rankCount, "rank") + "."});
        return false;
    }

    void noteStepOf(const Part& part)
    {
        if (const std::optional<std::uint64_t> step = Branch(part.content.get())["global_steps"].count())
            m_assembly.noteStep(m_place, part.name, *step);
    }

    /// Frozen parameters have no float32 copy, and stage 3 splits them over the model files.
    void gatherFrozen()
    {
        std::map<std::string, Gathering> frozen;
        const Branch model(m_model.content.get());
        for (const ZeroParameter& parameter : parametersIn(model["frozen_param_shapes"])) {
            const Tensor* fragment = model["frozen_param_fragments"][parameter.name].tensor();
            frozen.try_emplace(parameter.name, fragment ? fragment->dtype() : DType::Unknown, parameter.shape);
        }
        std::optional<Finding> loss =
            reportMissingRanks(*NumberedName::behind(m_modelFiles.back(), "zero_pp_rank"), m_rankCount,
                               frozen.empty() ? m_place.asState() : m_place, m_assembly);
        m_assembly.openEach(m_place, m_modelFiles, [&](Part& part) {
            m_assembly.adoptFindings(part, true);
            loss = loss ? loss : part.failure;
            if (!belongs(part))
                return;
            noteStepOf(part);
            for (const Branch& fragment : Branch(part.content.get())["frozen_param_fragments"].children()) {
                const auto entry = frozen.find(fragment.name());
                if (entry == frozen.end() || !isPlainlyStored(fragment.tensor()) ||
                    fragment.tensor()->shape().size() != 1)
                    continue;
                const std::uint64_t total = elementCount(entry->second.shape());
                const std::uint64_t share = fragment.tensor()->elementCount();
                const std::uint64_t offset = std::min(dataRankOf(part.name) * share, total);
                const TensorView view = adoptView(*part.content, fragment.tensor()->view, m_assembly.builder());
                entry->second.add(
                    {{offset}, slicedView(view, 0, 0, std::min(share, total - offset)), dataRankOf(part.name)});
            }
        });
        for (auto& [name, gathering] : frozen) {
            gathering.lose(loss);
            m_weights[name] = std::move(gathering).join(m_assembly, m_rankCount);
        }
    }

    void readOptimizerFiles(ZeroPartitions& partitions)
    {
        // In stages 1 and 2 the model file has every weight, so only resuming needs these.
        const Place place = m_isStage3 ? m_place : m_place.asState();
        const auto lose = [&](const Finding& cause) {
            m_assembly.report(place, cause);
            m_loss = m_loss.value_or(cause);
        };
        const std::string usual =
            m_optimizerFiles.empty() ? "zero_pp_rank_0_mp_rank_00_optim_states.pt" : m_optimizerFiles.front();
        m_loss = reportMissingRanks(NumberedName::behind(usual, "zero_pp_rank").value_or(NumberedName()), m_rankCount,
                                    place, m_assembly);
        m_assembly.openEach(place, m_optimizerFiles, [&](Part& part) {
            m_assembly.adoptFindings(part, true);
            const Branch state = Branch(part.content.get())["optimizer_state_dict"];
            if (!belongs(part))
                return;
            if (part.failure) {
                lose(*part.failure);
            } else if (partitionCountIn(state) != m_rankCount || !partitions.add(state, dataRankOf(part.name))) {
                lose({FindingCode::Malformed,
                      printable(part.name) + " is from a save with another model or number of ranks.",
                      "Use the files of one save."});
            } else {
                compareSteps(part, place);
                if (!m_firstOptimizer.content)
                    m_firstOptimizer = std::move(part);
            }
        });
        if (!m_loss && !partitions.reachesEnd())
            lose({FindingCode::Malformed, "The optimizer files do not hold the parameters that the model file lists.",
                  "Use the files of one save."});
    }

    void compareSteps(const Part& part, const Place& place)
    {
        const auto stepIn = [](const Part& each) {
            return baseOptimizerOf(Branch(each.content.get())["optimizer_state_dict"])["state"]["0"]["step"].count();
        };
        const std::optional<std::uint64_t> step = stepIn(part);
        if (m_firstOptimizer.content && step != stepIn(m_firstOptimizer))
            m_assembly.report(m_place, *replicasDiffer(dataRankOf(m_firstOptimizer.name), dataRankOf(part.name),
                                                       FindingCode::MixedSaves));
        else if (step > Branch(m_model.content.get())["global_steps"].count().value_or(UINT64_MAX) &&
                 !m_firstOptimizer.content)
            m_assembly.report(
                place, {FindingCode::MixedSaves,
                        "This save is a mixture: the optimizer has taken more steps than the model file counts."});
    }

    /// The module gives the names, their order and the buffers. A tie shows in `shared_params`, or in the module
    /// itself.
    void addWeights()
    {
        const Branch model(m_model.content.get());
        const NodeId group =
            m_assembly.group(m_place.parent, Segment::key("model"), GroupKind::Dictionary, "collections.OrderedDict");
        std::map<const Tensor*, TensorId> joinedFor;
        for (const Branch& entry : model["module"].children()) {
            if (const auto joined = m_weights.find(entry.name()); joined != m_weights.end() && entry.tensor())
                compareRounded(entry, joinedFor[entry.tensor()] = joined->second);
        }
        for (const Branch& alias : model["shared_params"].children()) {
            if (const auto joined = m_weights.find(alias.value() ? alias.value()->text : ""); joined != m_weights.end())
                m_weights.emplace(alias.name(), joined->second);
        }

        const Branch module = model["module"];
        m_assembly.graft(
            m_model, module ? module.id() : rootNode, group, [&](NodeId id) -> std::optional<TreeCopier::Changes> {
                const Branch entry(m_model.content.get(), id);
                if (!module)
                    return std::nullopt;
                if (const auto joined =
                        entry.tensor() ? m_weights.extract(entry.name()) : decltype(m_weights)::node_type())
                    return TreeCopier::Changes{.tensor = joined.mapped()};
                const auto tied = joinedFor.find(entry.tensor());
                return tied == joinedFor.end() ? TreeCopier::Changes() : TreeCopier::Changes{.tensor = tied->second};
            });
        for (const auto& [name, id] : m_weights)
            m_assembly.builder().addName(group, Segment::key(name), id);
        m_assembly.setWeights(m_place, group);
    }

    void compareRounded(const Branch& rounded, TensorId joined)
    {
        static const auto differs = std::make_shared<const Finding>(
            Finding{FindingCode::MixedSaves,
                    "This save is a mixture: the model file's weights are not those in the optimizer files."});
        if (!m_isStage3 && rounded.tensor()->status == TensorStatus::Ok &&
            m_assembly.draft().tensor(joined).status == TensorStatus::Ok)
            m_assembly.compareLater(joined, {m_assembly.draft(), joined},
                                    {rounded.checkpoint(), rounded.checkpoint().tensorAt(rounded.id())}, differs);
    }

    void addRestOfModelFile()
    {
        m_assembly.graft(m_model, rootNode, m_place.parent, [this](NodeId id) {
            const Branch entry(m_model.content.get(), id);
            const bool isUsed = isAmong(entry.name(), {"module", "buffer_names", "param_shapes", "frozen_param_shapes",
                                                       "frozen_param_fragments", "shared_params"});
            const bool isNone = entry.value() && entry.value()->kind == Value::Kind::None;
            return m_model.content->node(id).parent == rootNode && (isUsed || isNone)
                       ? std::nullopt
                       : std::optional(TreeCopier::Changes());
        });
        if (!m_isStage3) {
            m_assembly.adoptFindings(m_model, true);
            noteStepOf(m_model);
        }
    }

    const Place& m_place;
    Assembly& m_assembly;
    std::vector<std::string> m_modelFiles; ///< Both by rank.
    std::vector<std::string> m_optimizerFiles;
    bool m_isStage3 = false;
    std::uint32_t m_rankCount = 1;
    Part m_model{};
    Part m_firstOptimizer{};
    std::optional<Finding> m_loss;             ///< Why a rank's partition is not here.
    std::map<std::string, TensorId> m_weights; ///< Those that were joined.
};

void readZero(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("deepspeed-zero", "DeepSpeed ZeRO");
    assembly.composition().isSplit = true;
    std::string obstacle = otherParallelismOf(save, assembly.list(place));
    if (obstacle.empty())
        obstacle = ZeroReader(save, place, assembly).read();
    if (obstacle.empty())
        return;
    assembly.report(place, {FindingCode::NotJoined,
                            "It was saved with " + obstacle +
                                ", and its files do not say how their weights fit together, so each is shown apart."});
    assembly.openEach(place, save.files, [&](Part& part) {
        const std::string name = fileNameOf(part.name);
        assembly.graft(part, rootNode, assembly.group(place.parent, Segment::key(name.substr(0, name.rfind('.')))));
        assembly.adoptFindings(part, true);
    });
}

std::vector<Save> findZero(const Listing& listing)
{
    std::vector<Save> saves = saveOfFiles(listing, isZeroFile);
    for (Save& save : saves)
        save.standsAlone = save.files.size() == 1;
    return saves;
}

} // namespace

constexpr Layout zeroLayout = {findZero, readZero, isZeroFile};

} // namespace ckpt::layouts
