#include "model/export/export.h"

#include "model/core/text.h"
#include "model/export/completion.h"
#include "model/export/content.h"
#include "model/export/edits.h"
#include "model/export/read_back.h"
#include "model/export/target.h"
#include "model/export/watched_sink.h"
#include "model/formats/editors.h"
#include "model/formats/registry.h"
#include "model/io/atomic_output.h"
#include "model/io/error.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

const Format& readerOf(const Checkpoint& checkpoint)
{
    checkpoint.throwIfChanged();
    const Format* format = formatOf(checkpoint);
    for (const Finding& finding : checkpoint.findings()) {
        if (!format || (finding.verdict() == Verdict::Unsupported && finding.tensors.empty()))
            throw Error(ErrorKind::Refused, fmt::format("{} cannot be used. {}", checkpoint.path(), finding.message));
    }
    if (!format)
        throw Error(ErrorKind::Refused, checkpoint.path() + " is not a file that can be exported.");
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
            throw Error(ErrorKind::Refused,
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

bool isAgainstValues(const Finding& finding)
{
    return finding.verdict() == Verdict::NonFinite ||
           (finding.verdict() == Verdict::Suspect && finding.code != FindingCode::DangerousImport);
}

} // namespace

struct Export::Plan {
    SharedCheckpoint original;
    ExportRequest request;
    std::optional<Donor> donor{};
    std::optional<Completion> completion{};
    SharedCheckpoint source = original; ///< Or the whole checkpoint that it was, if it is cut.
    const Format* format = nullptr;
    ExportPreview preview{};
    Decisions decisions{};
    SharedCheckpoint content{}; ///< Null where the source's own bytes are edited.
    WritePlan files{};
    bool willNotLoad = false; ///< The preview has said so.

    /// Returns the scan of the source that the other steps then start from.
    ScanResults scanAndComplete(const ScanResults& known, const Effort& effort)
    {
        // A small part of a file is not worth a pass over all of it, unless a donor can mend what that finds.
        const ScanOptions options = {.statistics = request.donor || request.coversWholeFile()};
        ScanResults results = scanForExport(*original, options, effort, known);
        requireTraceableDamage(*original, results);
        if (!request.donor)
            return results;
        donor.emplace(request.donor, effort);
        if (std::optional<std::string> warning = donor->warning())
            preview.warnings.push_back(std::move(*warning));
        completion = completeFromTwin(original, results, *donor, request, effort, preview);
        if (!completion)
            return results;
        source = completion->whole;
        return scanForExport(*source, options, effort);
    }

    bool planEdit(Editor edit, const ScanResults& results, const Effort& effort)
    {
        ExportPreview draft = preview;
        decisions = decide(*source, results, request, donor, Route::Edit, draft);
        std::optional<WritePlan> edited = edit(*source, decisions.edits, effort.stop);
        if (edited) {
            files = std::move(*edited);
            preview = std::move(draft);
        }
        return edited.has_value();
    }

    void planRebuild(const ScanResults& results, const Effort& effort, const Format& sourceFormat)
    {
        if (!format->write)
            throw Error(ErrorKind::Refused,
                        fmt::format("This export needs a new file, and {} files can only be edited. End the name in an "
                                    "extension such as .pt or .safetensors.",
                                    format->name));
        decisions = decide(*source, results, request, donor, Route::Rebuild, preview);
        NewFile planned = planNewFile(*source, sourceFormat, *format, request, decisions, effort.stop, preview);
        content = std::move(planned.content);
        files = std::move(planned.files);
        if (!format->writesDevices && !content->devices().empty())
            preview.notes.push_back(
                fmt::format("{} cannot record a device, so everything loads on the CPU.", format->name));
    }

    /// An edit keeps the source's objects, and with them what a loader refuses or would run. A new file has none.
    void warnOfWhatStays(bool keepsFormat)
    {
        if (std::optional<std::string> warning = kerasNameWarning(*source, request.target))
            preview.warnings.push_back(std::move(*warning));
        for (const Finding& finding : source->findings()) {
            const bool stays = content ? keepsFormat && finding.cure == Cure::None : finding.cure != Cure::PlainExport;
            const char* cure =
                finding.cure == Cure::WeightsOnly ? " Exporting the weights alone cures that (--weights-only)." : "";
            if (finding.code == FindingCode::WillNotLoad && stays) {
                willNotLoad = true;
                preview.warnings.push_back("The new file will not load by default either. " + finding.message + cure);
            } else if (finding.code == FindingCode::DangerousImport && !content) {
                preview.warnings.push_back("The new file is as dangerous as the source. " + finding.message +
                                           " Exporting the weights alone leaves the code behind (--weights-only).");
            }
        }
    }

    /// Says once of each kind what `check` holds against the values that are copied.
    void warnOfValues(const ScanResults& results)
    {
        const std::set<TensorId> copied = copiedTensors();
        const auto isCopied = [&](TensorId id) { return copied.contains(id); };
        std::set<FindingCode> said;
        for (const Finding& finding : diagnose(*source, results).findings) {
            const auto tensor = std::ranges::find_if(finding.tensors, isCopied);
            const bool hasTensor = tensor != finding.tensors.end();
            const bool stays = hasTensor || (finding.tensors.empty() && request.coversWholeFile());
            if (!isAgainstValues(finding) || !stays || !said.insert(finding.code).second)
                continue;
            preview.warnings.push_back(
                fmt::format("The new file is {} like the source{}. {}", nameOf(finding.verdict()),
                            hasTensor ? ", first at " + source->pathOf(*tensor) : "", finding.message));
        }
    }

    std::set<TensorId> copiedTensors() const
    {
        std::set<TensorId> copied;
        for (const NodeId id : selectedNodes(*source, request)) {
            if (source->node(id).kind == NodeKind::Tensor)
                copied.insert(source->tensorAt(id));
        }
        const Edits& edits = decisions.edits;
        std::erase_if(copied, [&](TensorId id) { return edits.fills.contains(id) || edits.drops.contains(id); });
        return copied;
    }

    void requireLoadable(const Checkpoint& written) const
    {
        const auto obstacle = std::ranges::find(written.findings(), FindingCode::WillNotLoad, &Finding::code);
        if (obstacle != written.findings().end() && !willNotLoad)
            throw Error(ErrorKind::Refused, "The new file would not load, so it was discarded. " + obstacle->message);
    }

    Promise promise() const
    {
        static const Edits none;
        return content ? Promise{*content, none, files, format->writesDevices}
                       : Promise{*source, decisions.edits, files};
    }

    void throwIfInputsChanged() const
    {
        original->throwIfChanged();
        if (request.donor)
            request.donor->throwIfChanged();
    }

    void writeAndVerify(AtomicOutput& output, const Effort& effort, const ProgressCallback& onProgress) const
    {
        Progress progress = {.total = 2 * files.size};
        const auto advance = [&](std::uint64_t bytes) {
            progress.done = std::min(progress.done + bytes, progress.total);
            if (onProgress)
                onProgress(progress);
        };
        for (const PlannedFile& planned : files.files) {
            FileSink& file = output.addFile(planned.name);
            WatchedSink sink(file, effort.stop, advance);
            planned.write(sink);
            file.flush();
        }
        const std::string draft =
            writesFolder(files) ? joinPath(output.draftPath(), files.files.back().name) : output.draftPath();
        const SharedCheckpoint written = openCheckpoint(draft, effort.stop);
        verifyReadBack(*written, promise(), effort, advance);
        requireLoadable(*written);
    }
};

Export::Export(SharedCheckpoint source, ExportRequest request, const Effort& effort, const ScanResults& known)
    : m_plan(std::make_unique<Plan>(Plan{std::move(source), std::move(request)}))
{
    Plan& plan = *m_plan;
    const Format& sourceFormat = readerOf(*plan.source);
    if (plan.request.donor)
        readerOf(*plan.request.donor);
    requireNotAnInput(*plan.original, plan.request);

    const Format* conversion = conversionFor(*plan.source, sourceFormat, plan.request.target);
    plan.format = conversion ? conversion : &sourceFormat;
    plan.preview.formatName = conversion ? conversion->name : plan.source->format().name;

    const ScanResults results = plan.scanAndComplete(known, effort);
    describeMoves(*plan.source, plan.request.devices, *plan.format, plan.preview);
    const bool keepsFormat = plan.format == &sourceFormat;
    const bool keepsAll = !plan.request.weightsOnly && plan.request.coversWholeFile();
    const Editor edit = editorFor(sourceFormat, *plan.format);
    if (!(keepsAll && edit && plan.planEdit(edit, results, effort)))
        plan.planRebuild(results, effort, sourceFormat);

    plan.warnOfWhatStays(keepsFormat);
    plan.warnOfValues(results);
    if (!plan.files.formatName.empty())
        plan.preview.formatName = plan.files.formatName;
    plan.preview.size = plan.files.size;
    plan.preview.notes.insert(plan.preview.notes.end(), plan.files.notes.begin(), plan.files.notes.end());
    requireRoomFor(plan.files, *plan.original, plan.request);
}

Export::Export(Export&&) noexcept = default;
Export::~Export() = default;

const ExportPreview& Export::preview() const
{
    return m_plan->preview;
}

void Export::run(const Effort& effort, const ProgressCallback& onProgress)
{
    const Plan& plan = *m_plan;
    AtomicOutput output(plan.request.target,
                        writesFolder(plan.files) ? AtomicOutput::Kind::Folder : AtomicOutput::Kind::File,
                        inputsOf(*plan.original, plan.request));
    try {
        plan.writeAndVerify(output, effort, onProgress);
    } catch (const Error&) {
        plan.throwIfInputsChanged(); // If they did, that is the cause, and the error only a symptom.
        throw;
    }
    plan.throwIfInputsChanged();
    throwIfCancelled(effort.stop);
    requireNotAnInput(*plan.original, plan.request);
    output.commit(plan.request.replaceTarget ? IfExists::Replace : IfExists::Refuse);
}

} // namespace ckpt
