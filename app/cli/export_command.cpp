#include "app/cli/command.h"
#include "model/core/text.h"
#include "model/io/error.h"
#include "model/reports/common/json_writer.h"
#include "model/reports/common/remedy_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ckpt::cli {
namespace {

Placement parseDevice(const std::string& text)
{
    if (const std::optional<Placement> placement = Placement::parse(text))
        return *placement;
    throw Error(ErrorKind::Refused, fmt::format("'{}' is not a device. Write cpu or cuda:N.", text));
}

/// A source may name any device, but a mistyped target would give a file that nothing loads.
Placement parseTarget(const std::string& text)
{
    constexpr auto kinds = std::to_array<std::string_view>({"cpu", "cuda", "mps", "xpu"});
    Placement target = parseDevice(text);
    if (std::ranges::find(kinds, target.kind) == kinds.end())
        throw Error(ErrorKind::Refused, fmt::format("'{}' is not a device to export to. Write cpu or cuda:N.", text));
    if (!target.index && (target.kind == "cuda" || target.kind == "xpu"))
        target.index = 0;
    return target;
}

DeviceMap parseDeviceMap(const std::string& to, const std::vector<std::string>& maps)
{
    DeviceMap devices = maps.empty() ? DeviceMap::allToCpu() : DeviceMap();
    if (!to.empty())
        devices.otherDevices = parseTarget(to);
    for (const std::string& map : maps) {
        const std::size_t equals = map.find('=');
        if (equals == std::string::npos)
            throw Error(ErrorKind::Refused, fmt::format("--map takes FROM=TO, such as cuda:2=cuda:0, not '{}'.", map));
        const DeviceMap::Rule rule = {parseDevice(map.substr(0, equals)), parseTarget(map.substr(equals + 1))};
        const auto earlier = std::ranges::find(devices.rules, rule.from, &DeviceMap::Rule::from);
        if (earlier != devices.rules.end() && earlier->to != rule.to)
            throw Error(ErrorKind::Refused, "--map sends " + rule.from.toString() + " to two places.");
        devices.rules.push_back(rule);
    }
    return devices;
}

DType parseDType(const std::string& text)
{
    for (const DType dtype : exportDTypes) {
        const std::string brief = text.starts_with("fp") ? "f" + text.substr(2) : text;
        if (text == nameOf(dtype) || brief == infoOf(dtype).shortName)
            return dtype;
    }
    throw Error(ErrorKind::Refused,
                fmt::format("'{}' is not a dtype to export to. Write float32, bfloat16 or float16.", text));
}

/// Unless `isComplete`, only the first few, since a model has hundreds.
std::string describe(std::span<const ExportPreview::Link> links, std::string_view verb, std::string_view preposition,
                     bool isComplete, const TextStyle& style)
{
    const std::size_t shown = isComplete ? links.size() : std::min<std::size_t>(links.size(), 30);
    std::string text;
    for (const auto& [from, to] : links.first(shown))
        text += fmt::format("{} {} {} {}\n", verb, style.paint(from), preposition, style.paint(to));
    if (shown < links.size())
        text += fmt::format("{} {} more, which --dry-run lists\n", verb, groupDigits(links.size() - shown));
    return text;
}

std::string describe(const ExportPreview& preview, bool isComplete, const TextStyle& style)
{
    std::string text;
    for (const auto& [from, to] : preview.moves) {
        const std::string load = counted(from.totals.tensors, "tensor") + ", " + readableSize(from.totals.bytes);
        text += fmt::format("Move {} to {}: {}\n", style.paint(from.device.toString()), to.toString(),
                            from.totals.tensors > 0 ? load : "no tensors, only other objects");
    }
    for (const ExportPreview::Fill& fill : preview.fills)
        text += fmt::format("Fill {} from the donor's {}\n", style.paint(fill.path), style.paint(fill.donorPath));
    for (const std::string& path : preview.filledValues)
        text += fmt::format("Take the plain value {} from the donor\n", style.paint(path));
    for (const std::string& path : preview.dropped)
        text += fmt::format("Leave out {}\n", style.paint(path));
    text += describe(preview.renames, "Rename", "to", isComplete, style);
    text += describe(preview.pours, "Put", "into", isComplete, style);
    for (const auto& [path, before, after] : preview.settings)
        text += fmt::format("Set {} from {} to {}\n", style.paint(path), style.paint(before), style.paint(after));
    return text + fmt::format("Write {} with {} in all, about {}\n", counted(preview.totals.tensors, "tensor"),
                              counted(preview.totals.elements, "element"), readableSize(preview.size));
}

void announce(const ExportPreview& preview, bool isComplete, Console& console)
{
    console.print(describe(preview, isComplete, console.style()));
    for (const std::string& note : preview.notes)
        console.note(note);
    for (const auto& [message, remedies] : preview.warnings)
        console.note("warning: " + withFlags(message, remedies));
}

std::string toJson(const ExportPreview& preview, const std::string& source, const std::string& target, bool isWritten)
{
    JsonWriter json;
    const auto writeObjects = [&json](std::string_view name, const auto& items, auto writeFields) {
        json.key(name).beginArray();
        for (const auto& item : items) {
            json.beginObject();
            writeFields(item);
            json.endObject();
        }
        json.endArray();
    };
    const auto writeLink = [&json](const ExportPreview::Link& link) {
        json.field("source", link.from).field("target", link.to);
    };

    json.beginObject().field("schema", reportSchema).field("source", source).field("target", target);
    json.field("written", isWritten).field("format", preview.formatName).field("estimated_bytes", preview.size);
    json.field("tensors", preview.totals.tensors).field("elements", preview.totals.elements);
    writeObjects("moves", preview.moves, [&json](const ExportPreview::Move& move) {
        json.field("source", move.from.device.toString()).field("target", move.to.toString());
        json.field("tensors", move.from.totals.tensors);
    });
    writeObjects("filled", preview.fills,
                 [&](const ExportPreview::Fill& fill) { writeLink({fill.donorPath, fill.path}); });
    writeObjects("renamed", preview.renames, writeLink);
    writeObjects("placed", preview.pours, writeLink);
    writeObjects("settings", preview.settings, [&json](const ExportPreview::Change& change) {
        json.field("path", change.path).field("before", change.before).field("after", change.after);
    });
    json.arrayField("filled_values", preview.filledValues).arrayField("dropped", preview.dropped);
    json.arrayField("notes", preview.notes);
    json.arrayField("warnings", preview.warnings,
                    [](const ExportPreview::Warning& warning) { return withFlags(warning.message, warning.remedies); });
    if (!preview.loadingLines.empty())
        json.field("snippet", preview.loadingLines);
    return json.endObject().take() + "\n";
}

class ExportCommand final : public Command {
public:
    Usage usage() const override
    {
        return {"export", "Write a copy that is moved, mended, converted or prepared for its next use",
                "  checkpoint-cli export model.pt model.cpu.pt\n"
                "  checkpoint-cli export trainer.states fixed.states --map cuda:2=cuda:0\n"
                "  checkpoint-cli export model.pt model.safetensors --strip-prefix module.\n"
                "  checkpoint-cli export output/global_step500 model.safetensors\n"
                "  checkpoint-cli export model.gguf model.safetensors --dtype bfloat16\n"
                "  checkpoint-cli export run.ckpt ema.safetensors --root ema --exclude '*.decay'\n"
                "  checkpoint-cli export checkpoint-400 release --dtype bfloat16 --max-shard-size 5GB\n"
                "  checkpoint-cli export adapter merged --merge-into base\n"
                "  checkpoint-cli export tuned.safetensors tuned.jld2 --like model.jld2\n"
                "  checkpoint-cli export broken.jld2 mended.jld2 --fill-from epoch3.jld2"};
    }

    void declare(Arguments& arguments) override
    {
        arguments.positional("IN", m_source, "The checkpoint, which is never changed");
        arguments.positional("OUT", m_request.target,
                             "The new file, whose extension picks the format, or a new folder");
        arguments.option("--to", "DEVICE", m_to, "Move what was on a device to cpu (the default) or cuda:N");
        arguments.option("--map", "FROM=TO", m_maps, "Move one device, and without --to no other; may be repeated");
        arguments.option("--fill-from", "DONOR", m_request.donor, "Take what is lost from another checkpoint");
        arguments.option("--replace", "GLOB", m_request.replaced, "Take these tensors from DONOR too; may be repeated");
        arguments.flag("--drop-lost", m_request.dropLost, "Leave out lost tensors, and write what survives");
        arguments.option("--merge-into", "BASE", m_request.base, "Add IN, a LoRA adapter, to the model that it is for");
        arguments.option("--root", "PATH", m_request.root, "Write only what is below PATH, named from there");
        arguments.option("--select", "GLOB", m_request.selected, "Write only these entries; may be repeated");
        arguments.option("--exclude", "GLOB", m_request.excluded, "Leave out these entries; may be repeated");
        arguments.flag("--weights-only", m_request.weightsOnly, "Write only tensors and plain values, and no classes");
        arguments.option("--strip-prefix", "P", m_request.stripPrefix, "Take P off the keys that start with it");
        arguments.option("--rename", "FROM=TO", m_renames, "Replace text in the names, as diff does; may be repeated");
        arguments.option("--like", "TEMPLATE", m_request.form,
                         "Write TEMPLATE's structure and format with IN's values");
        arguments.option("--set", "PATH=VALUE", m_settings, "Change a plain value; may be repeated");
        arguments.option("--dtype", "DTYPE", m_dtype, "Unpack and cast the weights: float32, bfloat16 or float16");
        arguments.option("--max-shard-size", "SIZE", m_shardSize,
                         "Write a folder of shards, such as of 5GB, with an index");
        arguments.flag("--force", m_request.replaceTarget, "Replace OUT if it exists");
        arguments.flag("--dry-run", m_dryRun, "Say what would be done, and write nothing");
        arguments.flag("--json", m_json, "Print one JSON object");
    }

    ExitCode run(Session& session, Console& console) override
    {
        m_request.devices = parseDeviceMap(m_to, m_maps);
        if (!m_dtype.empty())
            m_request.dtype = parseDType(m_dtype);
        if (!m_shardSize.empty())
            m_request.maxShardSize = parseSize(m_shardSize);
        std::ranges::transform(m_renames, std::back_inserter(m_request.renames), RenameRule::parse);
        std::ranges::transform(m_settings, std::back_inserter(m_request.settings), Setting::parse);
        CheckpointHandle source = session.open(m_source);
        if (m_dryRun) {
            const ExportPreview preview = session.ask(&Engine::previewExport, {source.id(), m_request});
            if (m_json)
                console.print(toJson(preview, m_source, m_request.target, false));
            else
                announce(preview, true, console);
            return ExitCode::Fine;
        }
        const auto report = [&](const ExportUpdate& update) {
            if (m_json) {
                if (update.isWritten)
                    console.print(toJson(update.preview, m_source, m_request.target, true));
                return;
            }
            if (!update.isWritten) {
                announce(update.preview, false, console);
                return;
            }
            console.print(fmt::format("Wrote {} ({}), and read it back.\n",
                                      console.style().paint(m_request.target, Ink::Strong), update.preview.formatName));
            if (!update.preview.loadingLines.empty())
                console.print("\nTo load what it has into a new model:\n\n" +
                              indented(update.preview.loadingLines, "    ", console.style(), Ink::Strong));
        };
        const ExportJobRequest request = {source.id(), m_request};
        session.follow(&Engine::exportCheckpoint, request, report, console.progress("Exporting"), std::move(source));
        return ExitCode::Fine;
    }

private:
    std::string m_source;
    std::string m_to;
    std::string m_dtype;
    std::string m_shardSize;
    std::vector<std::string> m_maps;
    std::vector<std::string> m_renames;
    std::vector<std::string> m_settings;
    bool m_dryRun = false;
    bool m_json = false;
    ExportRequest m_request;
};

} // namespace

std::unique_ptr<Command> exportCommand()
{
    return std::make_unique<ExportCommand>();
}

} // namespace ckpt::cli
