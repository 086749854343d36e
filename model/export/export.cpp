#include "model/export/export.h"

#include "model/core/text.h"
#include "model/export/completion.h"
#include "model/export/content.h"
#include "model/export/damage.h"
#include "model/export/decisions.h"
#include "model/export/file_types.h"
#include "model/export/joining.h"
#include "model/export/read_back.h"
#include "model/export/target.h"
#include "model/layouts/folder_format.h"
#include "model/layouts/open.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

/// Refuses a checkpoint that no format has read.
const Format& requireFormatOf(const Checkpoint& checkpoint)
{
    checkpoint.throwIfChanged();
    const Format* format = checkpoint.composition() ? &folderFormat() : formatOf(checkpoint);
    for (const Finding& finding : checkpoint.findings()) {
        if (!format || (finding.verdict() == Verdict::Unsupported && finding.tensors.empty()))
            throw Refusal(fmt::format("{} cannot be used. {}", checkpoint.path(), finding.message));
    }
    if (!format)
        throw Refusal(checkpoint.path() + " is not a file that can be exported.");
    return *format;
}

void describeMoves(const Checkpoint& source, const DeviceMap& devices, const Format& format, ExportPreview& preview)
{
    bool asksForDevice = devices.otherDevices && devices.otherDevices->isDevice();
    for (const DeviceUse& use : deviceUses(source)) {
        Placement target = devices.targetOf(use.device);
        if (target == use.device)
            continue;
        if (target.isDevice() && !format.writesDevices)
            throw Refusal(
                fmt::format("{} cannot record a device such as {}. Export to the CPU, and move the model after "
                            "loading it.",
                            format.name, target.toString()));
        preview.moves.push_back({use, std::move(target)});
    }
    for (const DeviceMap::Rule& rule : devices.rules)
        asksForDevice = asksForDevice || rule.to.isDevice();

    if (asksForDevice && !format.writesDevices)
        preview.notes.push_back(
            fmt::format("{} cannot record a device; the loader decides where it goes.", format.name));
    if (!preview.moves.empty())
        return;
    if (!source.devices().empty())
        preview.notes.emplace_back("Nothing moves: every device stays as it is.");
    else if (asksForDevice && format.writesDevices)
        preview.notes.emplace_back("Nothing moves: what was saved on the CPU stays there, unless a map names cpu.");
    else
        preview.notes.emplace_back("Nothing moves: the source is already on the CPU.");
}

/// `benefit` says what an export of the weights alone does, for a finding that it cures.
ExportPreview::Warning warningOf(std::string_view opening, const Finding& finding, std::string_view benefit)
{
    if (finding.cure != Cure::WeightsOnly)
        return {fmt::format("{} {}", opening, finding.message)};
    return {fmt::format("{} {} Exporting the weights alone {}.", opening, finding.message, benefit),
            {{Remedy::Action::ExportWeightsOnly}}};
}

} // namespace

struct Export::Plan {
    SharedCheckpoint original;
    ExportRequest request;
    SharedCheckpoint donorFile; ///< Null without a donor.
    ExportTarget target{request, original, donorFile};
    std::optional<Donor> donor{};
    std::optional<Draft> completion{};
    SharedCheckpoint source = original; ///< For a cut file that was completed, the completion.
    const Format* format = nullptr;
    ExportPreview preview{};
    Decisions decisions{};
    SharedCheckpoint content{}; ///< Null where the source's own bytes are edited.
    WritePlan files{};
    bool willNotLoad = false; ///< Whether the preview warns of that.

    /// Returns the scan of the source that the other steps then start from.
    ScanResults scanAndComplete(const ScanResults& known, const Execution& execution)
    {
        // A small part of a file is not worth a pass over all of it, unless a donor can mend what that finds.
        const ScanOptions options = {.statistics = donorFile || request.coversWholeFile(),
                                     .skipsTrainingState = request.leavesTrainingState};
        ScanResults results = scanForExport(*original, options, execution, known);
        requireTraceableDamage(*original, results);
        if (!donorFile)
            return results;
        donor.emplace(donorFile, execution);
        if (std::optional<std::string> warning = donor->warning())
            preview.warnings.push_back({std::move(*warning)});
        completion = completeFromTwin(original, results, *donor, request, execution, preview);
        if (!completion)
            return results;
        source = completion->written;
        return scanForExport(*source, options, execution);
    }

    bool planEdit(Editor edit, const ScanResults& results, const Execution& execution)
    {
        ExportPreview draft = preview;
        decisions = decide(*source, results, request, donor, *format, Route::Edit, draft);
        std::optional<WritePlan> edited = edit(*source, decisions.edits, execution.stop);
        if (edited) {
            files = std::move(*edited);
            preview = std::move(draft);
        }
        return edited.has_value();
    }

    void planRebuild(const ScanResults& results, const Execution& execution, const Format& sourceFormat)
    {
        const bool fillsFolder = format == &folderFormat();
        if (fillsFolder && (!request.coversWholeFile() || source->composition()->weightsFile.empty())) {
            const std::string& joined = source->composition()->joinedExtension;
            throw Refusal(
                fmt::format("This export cannot be a folder. End the name in an extension such as {} or .safetensors.",
                            joined.empty() ? ".pt" : joined));
        }
        if (fillsFolder)
            format = &targetFormatFor(*source, sourceFormat, source->composition()->weightsFile);
        if (!format->write)
            throw Refusal(
                fmt::format("This export needs a new file, and {} files can only be edited. End the name in an "
                            "extension such as .pt or .safetensors.",
                            format->name));
        decisions = decide(*source, results, request, donor, *format, Route::Rebuild, preview);
        ExportRequest selection = request;
        selection.subtree = request.leavesTrainingState ? source->weightsNode() : request.subtree;
        // MLX says in the metadata that the packing is its own.
        const bool keepsMetadata = fillsFolder || (format->writesPackedArrays && source->hasPackedArrays());
        NewFile planned =
            planNewFile(*source, sourceFormat, *format, keepsMetadata, selection, decisions, execution.stop, preview);
        content = std::move(planned.content);
        files = std::move(planned.files);
        if (fillsFolder) {
            putIntoModelFolder(*source, request.dtype, files);
            files.formatName = "a folder for from_pretrained";
        } else if (content->hasPackedArrays()) {
            preview.notes.emplace_back(
                "A loader learns how the weights are packed from config.json. Keep that beside the new file.");
        }
        if (!format->writesDevices && !content->devices().empty())
            preview.notes.push_back(
                fmt::format("{} cannot record a device, so everything loads on the CPU.", format->name));
    }

    /// An edit keeps the source's objects, so a loader still refuses or runs them. A rebuilt file has no objects.
    void warnOfWhatStays(bool keepsFormat)
    {
        if (std::string warning = format->nameWarning ? format->nameWarning(*source, request.target) : "";
            !warning.empty())
            preview.warnings.push_back({std::move(warning)});
        for (const Finding& finding : source->findings()) {
            const bool stays = content ? keepsFormat && !source->composition() && finding.cure == Cure::None
                                       : finding.cure != Cure::PlainExport;
            if (finding.code == FindingCode::WillNotLoad && stays) {
                willNotLoad = true;
                preview.warnings.push_back(
                    warningOf("The new file will not load by default either.", finding, "cures that"));
            } else if (finding.code == FindingCode::DangerousImport && !content) {
                preview.warnings.push_back(
                    warningOf("The new file is as dangerous as the source.", finding, "leaves the code behind"));
            }
        }
    }

    /// Warns once for each kind of finding that doubts values which the new file copies.
    void warnOfValues(const Diagnosis& diagnosis)
    {
        const std::vector<TensorId> tensors = tensorsAt(*source, selectedNodes(*source, request));
        const std::set<TensorId> selected(tensors.begin(), tensors.end());
        const auto isCopied = [&](TensorId id) {
            return selected.contains(id) && !decisions.edits.fills.contains(id) && !decisions.edits.drops.contains(id);
        };
        std::set<FindingCode> said;
        for (const Finding& finding : diagnosis.findings) {
            const auto tensor = std::ranges::find_if(finding.tensors, isCopied);
            const bool hasTensor = tensor != finding.tensors.end();
            const bool stays = hasTensor || (finding.tensors.empty() && request.coversWholeFile());
            if (!finding.doubtsValues() || !stays || !said.insert(finding.code).second)
                continue;
            preview.warnings.push_back(
                {fmt::format("The new file is {} like the source{}. {}", nameOf(finding.verdict()),
                             hasTensor ? ", first at " + source->pathOf(*tensor) : "", finding.message)});
        }
    }

    void requireLoadable(const Checkpoint& written) const
    {
        const auto obstacle = std::ranges::find(written.findings(), FindingCode::WillNotLoad, &Finding::code);
        if (obstacle != written.findings().end() && !willNotLoad)
            throw Refusal("The new file would not load, so it was discarded. " + obstacle->message);
    }

    ExpectedFile expectedFile() const
    {
        static const Edits none;
        return content ? ExpectedFile{*content, none, files, format->writesDevices}
                       : ExpectedFile{*source, decisions.edits, files};
    }

    Draft writeAndVerify(const Execution& execution, const ProgressCallback& onProgress) const
    {
        Progress progress = {.total = 2 * files.size};
        const auto advance = [&](std::uint64_t bytes) {
            progress.done = std::min(progress.done + bytes, progress.total);
            if (onProgress)
                onProgress(progress);
        };
        Draft draft = target.writeDraft(files, execution.stop, advance);
        verifyReadBack(*draft.written, expectedFile(), execution, advance);
        requireLoadable(*draft.written);
        return draft;
    }
};

Export::Export(SharedCheckpoint source, ExportRequest request, const Execution& execution, const ScanResults& known)
{
    SharedCheckpoint donor = request.donor.empty() ? nullptr : openCheckpoint(request.donor, execution.stop);
    const Format& sourceFormat = requireFormatOf(*source);
    if (donor)
        requireFormatOf(*donor);
    m_plan = std::make_unique<Plan>(Plan{std::move(source), std::move(request), std::move(donor)});
    Plan& plan = *m_plan;
    plan.target.requireNotAnInput();
    if (plan.donorFile)
        std::ranges::transform(plan.donorFile->openFiles(), std::back_inserter(plan.preview.donorStamps), &File::stamp);
    if (!plan.request.donorStamps.empty() && plan.request.donorStamps != plan.preview.donorStamps)
        throw Error(ErrorKind::ChangedOnDisk, plan.request.donor + " has changed on disk since the preview.");

    plan.format = &targetFormatFor(*plan.source, sourceFormat, plan.request.target);
    const bool keepsFormat = plan.format == &sourceFormat;
    plan.preview.formatName = keepsFormat ? plan.source->format().name : plan.format->name;

    plan.target.requireVacantOrReplaceable(EntryKind::File); // Before the scan, which can take minutes.
    plan.request.leavesTrainingState = takesOnlyWeights(*plan.source, *plan.format, plan.request);
    const ScanResults results = plan.scanAndComplete(known, execution);
    const Diagnosis diagnosis = diagnose(*plan.source, results);
    if (plan.format == &folderFormat() && dropsTrainingState(*plan.source, diagnosis, plan.request))
        plan.request.leavesTrainingState = true;
    judgeJoin(*plan.source, diagnosis, plan.request, plan.preview);
    describeMoves(*plan.source, plan.request.devices, *plan.format, plan.preview);
    const bool keepsAll =
        !plan.request.weightsOnly && !plan.request.leavesTrainingState && plan.request.coversWholeFile();
    const Editor edit =
        joinsParts(*plan.source, *plan.format) ? plan.format->edit : editorFor(sourceFormat, *plan.format);
    const bool mayEdit = keepsAll && edit && (!plan.request.dtype || plan.format->castsInEdit);
    if (!mayEdit || !plan.planEdit(edit, results, execution))
        plan.planRebuild(results, execution, sourceFormat);

    plan.warnOfWhatStays(keepsFormat);
    plan.warnOfValues(diagnosis);
    if (!plan.files.formatName.empty())
        plan.preview.formatName = plan.files.formatName;
    plan.preview.size = plan.files.size;
    if (!plan.decisions.edits.casts.empty())
        plan.preview.notes.push_back("The result will take about " + readableSize(plan.files.size) + ".");
    plan.preview.notes.insert(plan.preview.notes.end(), plan.files.notes.begin(), plan.files.notes.end());
    plan.target.requireRoomFor(plan.files);
}

Export::Export(Export&&) noexcept = default;
Export::~Export() = default;

const ExportPreview& Export::preview() const
{
    return m_plan->preview;
}

void Export::run(const Execution& execution, const ProgressCallback& onProgress)
{
    const ExportTarget& target = m_plan->target;
    Draft draft;
    try {
        draft = m_plan->writeAndVerify(execution, onProgress);
    } catch (const Error&) {
        target.throwIfInputsChanged(); // If they did, that is the cause, and the error only a symptom.
        throw;
    }
    target.throwIfInputsChanged();
    throwIfCancelled(execution.stop);
    target.commit(draft);
}

} // namespace ckpt
