#include "model/formats/extensions.h"

#include "model/core/words.h"
#include "model/formats/registry.h"
#include "model/io/paths.h"

#include <algorithm>
#include <array>

namespace ckpt {

ExtensionKind kindOfExtension(std::string_view extension)
{
    if (isAmong(extension, {".pt", ".pth", ".ckpt", ".safetensors", ".params", ".keras"}))
        return ExtensionKind::Model;
    if (isAmong(extension,
                {".bin", ".pkl", ".pickle", ".npy", ".zip", ".tar", ".dat", ".pb", ".index", ".msgpack", ".mpack"}))
        return ExtensionKind::Shared;
    const auto uses = [&](const Format* format) { return std::ranges::count(format->extensions, extension) > 0; };
    return extension == ".distcp" || std::ranges::any_of(allFormats(), uses) ? ExtensionKind::Checkpoint
                                                                             : ExtensionKind::Unknown;
}

bool isForeignExtension(std::string_view extension)
{
    constexpr auto extensions =
        std::to_array<std::string_view>({// Models
                                         ".caffemodel", ".distcp", ".engine", ".ggml", ".litertlm", ".llamafile",
                                         ".mar", ".mlmodel", ".mlpackage", ".orbax", ".ort", ".pbtxt", ".pte", ".trt",
                                         // Data and text
                                         ".arrow", ".csv", ".feather", ".html", ".json", ".jsonl", ".mat", ".nc",
                                         ".parquet", ".rds", ".toml", ".tsv", ".txt", ".xml", ".yaml", ".yml", ".zarr",
                                         // Archives
                                         ".7z", ".bz2", ".gz", ".lz4", ".rar", ".tar", ".tgz", ".xz", ".zip", ".zst"});
    return std::ranges::count(extensions, extension) > 0;
}

std::string_view compoundExtensionOf(std::string_view path)
{
    for (const std::string_view compound : {".weights.h5", ".pth.tar", ".pt.tar", ".ckpt.tar"}) {
        if (path.ends_with(compound))
            return compound;
    }
    return {};
}

std::string formatExtensionOf(std::string_view path)
{
    const std::string last = extensionOf(path);
    const std::string before = extensionOf(path.substr(0, path.rfind('.')));
    return last == ".tar" && isAmong(before, {".pth", ".pt", ".ckpt"}) ? before : last;
}

} // namespace ckpt
