#include "model/export/target.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/registry.h"
#include "model/io/draft_folder.h"
#include "model/io/error.h"
#include "model/io/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ckpt {
namespace {

[[noreturn]] void refuse(const std::string& target, std::string_view reason)
{
    throw Error(ErrorKind::Refused, fmt::format("{} {}.", target, reason));
}

bool holds(const FileStamp& target, const File& input)
{
    const std::optional<FileStamp> folder = stampOf(folderOf(input.path()));
    return target.isSameFileAs(input.stamp()) || (folder && target.isSameFileAs(*folder));
}

/// Replacing a folder deletes it, so it may hold nothing but what an earlier run of this export wrote.
void requireReplaceableFolder(const WritePlan& plan, const std::string& folder)
{
    for (const std::string& name : listFolder(folder)) {
        const std::optional<FileStamp> stamp = stampOf(joinPath(folder, name));
        if (std::ranges::find(plan.files, name, &PlannedFile::name) == plan.files.end() ||
            (stamp && stamp->kind != EntryKind::File))
            refuse(folder, "holds " + name + ", which replacing the folder would delete");
    }
}

/// By an old habit, a PyTorch file is called model.pth.tar.
std::string formatExtensionOf(std::string_view path)
{
    const std::string last = extensionOf(path);
    const std::string before = extensionOf(path.substr(0, path.rfind('.')));
    return last == ".tar" && (before == ".pth" || before == ".pt" || before == ".ckpt") ? before : last;
}

/// Whether other programs would expect a format there that is not in our table.
bool isForeign(std::string_view extension)
{
    constexpr auto extensions = std::to_array<std::string_view>(
        {// Models
         ".caffemodel", ".distcp", ".engine", ".flax", ".ggml", ".gguf", ".jls", ".joblib", ".litertlm", ".llamafile",
         ".mar", ".mlmodel", ".mlpackage", ".msgpack", ".nemo", ".onnx", ".orbax", ".ort", ".pb", ".pbtxt", ".pdparams",
         ".pt2", ".pte", ".ptl", ".tflite", ".torchscript", ".trt",
         // Data and text
         ".arrow", ".csv", ".feather", ".html", ".json", ".jsonl", ".mat", ".nc", ".parquet", ".rds", ".toml", ".tsv",
         ".txt", ".xml", ".yaml", ".yml", ".zarr",
         // Archives
         ".7z", ".bz2", ".gz", ".lz4", ".rar", ".tar", ".tgz", ".xz", ".zip", ".zst"});
    return std::ranges::count(extensions, extension) > 0;
}

[[noreturn]] void refuseExtension(const std::string& target, const std::string& extension)
{
    std::vector<std::string> choices;
    for (const FileType& type : conversionFileTypes())
        choices.push_back(fmt::format("{} ({})", type.name, type.extensions.front()));
    refuse(target, fmt::format("ends in {}, and this checkpoint cannot be written in that format. It can keep its own, "
                               "or be converted to one of {}",
                               extension, listInWords(choices, choices.size())));
}

} // namespace

const Format* conversionFor(const Checkpoint& source, const Format& sourceFormat, const std::string& target)
{
    const std::string extension = formatExtensionOf(target);
    const auto claims = [&](const Format* format) {
        return std::ranges::find(format->extensions, extension) != format->extensions.end();
    };
    // An index stands for its folder, so its extension is not the checkpoint's.
    const bool isIndex = source.files().size() > 1 && source.files().front()->path() == source.path();
    if ((!isIndex && extensionOf(target) == extensionOf(source.path())) || claims(&sourceFormat))
        return nullptr;
    const auto match =
        std::ranges::find_if(allFormats(), [&](const Format* each) { return each->write && claims(each); });
    if (match != allFormats().end())
        return *match;
    if (isForeign(extension) || std::ranges::any_of(allFormats(), claims))
        refuseExtension(target, extension);
    return nullptr;
}

std::optional<std::string> kerasNameWarning(const Checkpoint& source, const std::string& target)
{
    const auto has = [&](std::string_view name) {
        return std::ranges::any_of(source.children(rootNode),
                                   [&](NodeId id) { return source.node(id).name.text == name; });
    };
    const bool isNamedAsWeights = target.ends_with(kerasWeightsSuffix);
    if (isNamedAsWeights && (has("model_weights") || has("layer_names")))
        return "Keras 3 will not load the new file under a name that ends in .weights.h5, because it has the layout of "
               "Keras 2. End the name in .h5 alone.";
    if (!isNamedAsWeights && has("vars") && isAmong(extensionOf(target), {".h5", ".hdf5"}))
        return "Keras will load the new file only under a name that ends in .weights.h5.";
    return std::nullopt;
}

std::vector<std::string> inputsOf(const Checkpoint& source, const ExportRequest& request)
{
    std::vector<std::string> paths;
    for (const Checkpoint* input : {&source, request.donor.get()}) {
        if (!input)
            continue;
        for (const SharedFile& file : input->files())
            paths.push_back(file->path());
        if (input->files().size() > 1)
            paths.push_back(folderOf(input->files().front()->path()));
    }
    return paths;
}

void requireNotAnInput(const Checkpoint& source, const ExportRequest& request)
{
    if (request.target.empty())
        throw Error(ErrorKind::Refused, "The export has no name.");
    const std::optional<FileStamp> target = stampOf(request.target);
    if (!target)
        return;
    const auto isInput = [&](const SharedFile& file) { return holds(*target, *file); };
    const char* what = target->kind == EntryKind::Folder ? "is the folder of the" : "is the";
    if (std::ranges::any_of(source.files(), isInput))
        refuse(request.target, fmt::format("{} source, which an export never replaces", what));
    if (request.donor && std::ranges::any_of(request.donor->files(), isInput))
        refuse(request.target, fmt::format("{} donor, which an export never replaces", what));
}

bool writesFolder(const WritePlan& plan)
{
    return !plan.files.front().name.empty();
}

void requireRoomFor(const WritePlan& plan, const Checkpoint& source, const ExportRequest& request)
{
    if (const std::optional<FileStamp> existing = stampOf(request.target)) {
        if (existing->kind != (writesFolder(plan) ? EntryKind::Folder : EntryKind::File))
            refuse(request.target, writesFolder(plan) ? "is not a folder" : "is not a regular file");
        if (!request.replaceTarget)
            refuse(request.target, "already exists, and is replaced only on request (--force)");
        if (writesFolder(plan))
            requireReplaceableFolder(plan, request.target);
    }
    const std::string folder = folderOf(request.target);
    if (freeBytesIn(folder).value_or(plan.size) < plan.size)
        DraftFolder::removeAbandoned(folder, inputsOf(source, request));
    const std::optional<std::uint64_t> room = freeBytesIn(folder);
    if (room && *room < plan.size)
        refuse(request.target, fmt::format("needs about {}, and there is no space left on its disk beyond {}",
                                           readableSize(plan.size), readableSize(*room)));
}

} // namespace ckpt
