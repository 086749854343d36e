#include "model/core/text.h"
#include "model/core/words.h"
#include "model/layouts/assembly/survey.h"
#include "model/layouts/huggingface/model_folder.h"

#include <algorithm>
#include <cmath>

/// A training step's folder: weights, and beside them what resuming needs. Trainer's checkpoint-N is the usual one.
namespace ckpt::layouts {
namespace {

constexpr const char* trainerStateName = "trainer_state.json";
constexpr const char* argumentsName = "training_args.bin";

std::string stemOf(const std::string& name)
{
    return name.substr(0, name.rfind('.'));
}

/// "optimizer" for optimizer.pt, and "rng_state" for rng_state_3.pth. Empty for what is no part of the state.
std::string kindOfState(const std::string& name)
{
    if (!isAmong(extensionOf(name), {".pt", ".pth", ".bin", ".pkl"}))
        return {};
    for (const char* ofEachRank : {"rng_state", "random_states"}) {
        if (name.starts_with(ofEachRank))
            return ofEachRank;
    }
    return isAmong(stemOf(name), {"optimizer", "scheduler", "scaler", "sampler"}) ? stemOf(name) : "";
}

bool isStateFolder(const std::string& name)
{
    return name.starts_with("optimizer_") || name.starts_with("global_step");
}

/// Weights under another name than the loaders': FSDP's, or the one file beside an optimizer's.
std::optional<std::string> otherWeightsIn(const Listing& listing)
{
    std::vector<std::string> names;
    std::ranges::copy_if(listing.files(), std::back_inserter(names), [](const std::string& name) {
        return isNamedLikeCheckpoint(name) && kindOfState(name).empty();
    });
    const bool isOnly = names.size() == 1 && stemOf(names.front()).find_first_of("0123456789") == std::string::npos;
    return isOnly ? std::optional(names.front()) : std::nullopt;
}

std::vector<Save> findTrainerSave(const Listing& listing)
{
    std::vector<std::string> state;
    std::ranges::copy_if(listing.files(), std::back_inserter(state),
                         [](const std::string& name) { return !kindOfState(name).empty(); });
    const bool isStep = fileNameOf(absolutePath(listing.folder())).starts_with("checkpoint-");
    const bool hasRecords = listing.hasFile(trainerStateName) || (isStep && listing.hasFile(argumentsName));
    if (!hasRecords && state.empty())
        return {};

    std::vector<Save> inner = sentenceLayout.find(listing);
    Save save = inner.empty() ? findModel(listing).value_or(Save()) : inner.front();
    if (const std::optional<std::string> other = save.files.empty() ? otherWeightsIn(listing) : std::nullopt)
        save.files.push_back(*other);
    const bool isOfTrainer = hasRecords || listing.hasFile(argumentsName) || listing.hasFolder("pytorch_model_fsdp_0");
    // A run's own folder has the records too, beside its saves and before it has a final model.
    const bool isUnfinishedSave = isOfTrainer && (isStep || !state.empty());
    if (save.files.empty() && !isUnfinishedSave)
        return {};

    for (const char* name : {trainerStateName, argumentsName, "latest"}) {
        if (listing.hasFile(name))
            state.emplace_back(name);
    }
    save.files.insert(save.files.end(), state.begin(), state.end());
    for (const std::string& name : isOfTrainer ? listing.folders() : std::vector<std::string>()) {
        if (isStateFolder(name) || name == "pytorch_model_fsdp_0")
            save.folders.push_back(name);
        if (isStateFolder(name))
            state.push_back(name);
    }
    save.state = std::move(state);
    save.mayGrow = !listing.hasFile(trainerStateName); // Trainer writes it last.
    return {save};
}

class TrainerReader {
public:
    TrainerReader(const Save& save, const Place& place, Assembly& assembly)
        : m_save(save), m_place(place), m_state(place.asState()), m_assembly(assembly), m_listing(assembly.list(place))
    {
    }

    void read()
    {
        const bool isOfTrainer = m_listing.hasFile(trainerStateName) || m_listing.hasFile(argumentsName);
        m_assembly.setFormat(isOfTrainer ? "hf-trainer" : "training-step",
                             isOfTrainer ? "Trainer checkpoint" : "Training checkpoint");
        const Json record =
            m_listing.hasFile(trainerStateName) ? m_assembly.readJson(m_state, trainerStateName) : Json();
        if (const std::optional<std::uint64_t> step = countIn(memberOf(record, "global_step")))
            m_assembly.noteStep(m_state, trainerStateName, *step);

        readWeights();
        for (const std::string& name : m_save.state) {
            if (!kindOfState(name).empty())
                m_parts[kindOfState(name)] = m_assembly.addFile(m_state, name, stemOf(name)).content;
            else if (m_listing.hasFolder(name) && name != m_weightsFolder)
                readStateFolder(name);
        }
        if (m_listing.hasFile(argumentsName))
            m_parts["arguments"] =
                m_assembly.addFile(m_state, argumentsName, stemOf(argumentsName), NodeRole::Metadata).content;
        if (record.is_object())
            addRecord(record);
        if (isOfTrainer)
            reportMissingState();
        compareSteps();
    }

private:
    Place inGroup(const Place& place, const std::string& name)
    {
        return place.under(m_assembly.group(place.parent, Segment::key(name)));
    }

    void readWeights()
    {
        const auto deepSpeed = std::ranges::find_if(
            m_save.folders, [](const std::string& name) { return name.starts_with("global_step"); });
        const std::optional<std::string> other = otherWeightsIn(m_listing);
        const std::vector<Save> sentence = sentenceLayout.find(m_listing);
        const bool hasModel = !sentence.empty() || findModel(m_listing);
        if (!hasModel && deepSpeed != m_save.folders.end() && readSaveIn(m_place.inFolder(*deepSpeed), m_assembly)) {
            m_weightsFolder = *deepSpeed;
            return;
        }
        const Place model = inGroup(m_place, "model");
        if (!sentence.empty())
            sentenceLayout.read(sentence.front(), model, m_assembly);
        else if (hasModel)
            readModel(model, m_assembly);
        else if (other)
            m_assembly.addFile(model, *other);
        else if (!readSaveIn(model.inFolder("pytorch_model_fsdp_0"), m_assembly))
            m_assembly.report(m_place,
                              {FindingCode::IncompleteSave, "The save has no weights, such as model.safetensors."});
        m_assembly.setWeights(model, model.parent);
    }

    void readStateFolder(const std::string& name)
    {
        const bool isDeepSpeed = name.starts_with("global_step");
        if (!readSaveIn(inGroup(m_state, isDeepSpeed ? "deepspeed" : name).inFolder(name), m_assembly))
            m_assembly.report(
                m_state, {FindingCode::IncompleteSave, "The folder " + printable(name) + " has no checkpoint in it."});
    }

    /// The log grows with the run, so only its last entry is shown.
    void addRecord(Json record)
    {
        const Json& log = memberOf(record, "log_history");
        for (const Json& entry : log) {
            const Json& loss = memberOf(entry, "loss"); // NaN and Inf have become text.
            if (const std::optional<std::uint64_t> step = countIn(memberOf(entry, "step")); step && !loss.is_null())
                m_assembly.composition().losses.push_back({*step, loss.is_number() ? loss.get<double>() : NAN});
        }
        if (log.is_array() && !log.empty())
            record["last_log"] = log.back();
        record.erase("log_history");
        addJson(m_assembly.builder(), m_place.parent, Segment::key(stemOf(trainerStateName)), record);
    }

    bool hasStateFolder(std::string_view prefix) const
    {
        return std::ranges::any_of(m_save.folders, [&](const std::string& name) { return name.starts_with(prefix); });
    }

    /// Trainer resumes without a word from a save that has no optimizer, so a part of the state is worse than none.
    void reportMissingState()
    {
        const bool isDeepSpeed = hasStateFolder("global_step");
        const bool hasOptimizer = m_parts.contains("optimizer") || hasStateFolder("optimizer_") || isDeepSpeed;
        const bool hasScheduler = m_parts.contains("scheduler");
        std::vector<std::string> missing;
        if (!hasOptimizer && m_listing.hasFile("latest"))
            missing.emplace_back("the DeepSpeed folder that `latest` names");
        else if (!hasOptimizer && hasScheduler)
            missing.emplace_back("optimizer.pt");
        if (hasOptimizer && !hasScheduler && !isDeepSpeed)
            missing.emplace_back("scheduler.pt");
        if (!m_listing.hasFile(trainerStateName))
            missing.emplace_back(trainerStateName);
        if (!missing.empty())
            m_assembly.report(m_state, {FindingCode::IncompleteSave, "The save lacks " + listInWords(missing) + "."});
    }

    void compareSteps()
    {
        std::optional<std::uint64_t> ofOptimizer;
        for (const Branch& parameter : Branch(m_parts["optimizer"].get())["state"].children())
            ofOptimizer = std::max(ofOptimizer, parameter["step"].count());
        const Branch scheduler(m_parts["scheduler"].get());
        const std::optional<std::uint64_t> ofScheduler =
            scheduler["lr_lambdas"] ? scheduler["last_epoch"].count() : std::nullopt;

        // Only Trainer is known to count all three alike. With float16 it skips both on every overflow.
        const std::optional<std::uint64_t> ofRun = m_assembly.composition().step;
        const Value* isHalf = Branch(m_parts["arguments"].get())["fp16"].value();
        const bool maySkip = m_parts.contains("scaler") || (isHalf && isHalf->integer != 0);
        if (!ofRun)
            return;
        if (maySkip && ofOptimizer <= ofRun && (!ofOptimizer || !ofScheduler || ofOptimizer == ofScheduler))
            return;
        if (ofOptimizer)
            m_assembly.noteStep(m_state, "the optimizer", *ofOptimizer);
        if (ofScheduler)
            m_assembly.noteStep(m_state, "the scheduler", *ofScheduler);
    }

    const Save& m_save;
    const Place& m_place;
    Place m_state;
    Assembly& m_assembly;
    Listing m_listing;
    std::string m_weightsFolder;
    std::map<std::string, SharedCheckpoint> m_parts; ///< By their kind.
};

} // namespace

constexpr Layout trainerLayout = {
    findTrainerSave,
    [](const Save& save, const Place& place, Assembly& assembly) { TrainerReader(save, place, assembly).read(); },
    [](std::string_view name) { return name == trainerStateName; }};

} // namespace ckpt::layouts
