#include "model/watch/naming.h"

#include "model/core/words.h"
#include "model/formats/extensions.h"
#include "model/io/paths.h"

#include <algorithm>
#include <cctype>

namespace ckpt::watch {
namespace {

constexpr std::string_view digits = "0123456789";

const Vocabulary otherExtensions = {".log", ".txt",  ".out",  ".err", ".csv",   ".tsv",     ".json", ".jsonl", ".yaml",
                                    ".yml", ".toml", ".ini",  ".cfg", ".md",    ".html",    ".png",  ".jpg",   ".jpeg",
                                    ".gif", ".svg",  ".pdf",  ".mp4", ".wav",   ".py",      ".pyc",  ".ipynb", ".jl",
                                    ".sh",  ".db",   ".lock", ".pid", ".wandb", ".parquet", ".arrow"};
const Vocabulary temporaryExtensions = {".temp",     ".part",       ".partial",    ".filepart", ".incomplete",
                                        ".download", ".crdownload", ".inprogress", ".writing",  ".swp"};

const Vocabulary checkpointWords = {"model", "checkpoint", "ckpt", "weights", "optimizer", "epoch", "pth", "pt"};

const Vocabulary recordWords = {"log",  "logs",   "metrics", "history", "events",
                                "loss", "losses", "results", "scores",  "stats"};

bool isTemporary(std::string_view name)
{
    const std::string extension = extensionOf(name);
    return name.starts_with('.') || name.ends_with('~') || extension.starts_with(".tmp") ||
           isAmong(extension, temporaryExtensions);
}

std::string_view withoutExtension(std::string_view path)
{
    return path.substr(0, path.size() - extensionOf(path).size());
}

} // namespace

NameKind kindOfName(std::string_view fileName)
{
    if (isTemporary(fileName))
        return NameKind::Temporary;
    const std::string extension = extensionOf(fileName);
    if (isAmong(extension, otherExtensions) || fileName.starts_with("events.out.tfevents"))
        return NameKind::Other;

    const std::string_view stem = withoutExtension(fileName);
    const bool soundsLikeOne = mentions(stem, checkpointWords);
    if (!soundsLikeOne && mentions(stem, recordWords))
        return NameKind::MaybeRecord;
    const ExtensionKind kind = kindOfExtension(extension);
    const bool isCheckpoint = kind == ExtensionKind::Shared ? soundsLikeOne : kind != ExtensionKind::Unknown;
    return isCheckpoint ? NameKind::Checkpoint : NameKind::Undecided;
}

bool hasModelExtension(std::string_view path)
{
    return kindOfExtension(extensionOf(path)) == ExtensionKind::Model;
}

bool isSkippedFolder(std::string_view folderName)
{
    return isTemporary(folderName) || isAmong(folderName, {"__pycache__", "node_modules", "site-packages"});
}

bool mayBeTemporary(std::string_view path)
{
    // A lone "temp" is as often a temperature, and then a number follows.
    for (std::size_t at = path.find("temp"); at != std::string_view::npos; at = path.find("temp", at + 1)) {
        const std::size_t next = path.find_first_not_of("_-=", at + 4);
        if (mentions(path, {"temp"}) &&
            (next == std::string_view::npos || digits.find(path[next]) == std::string_view::npos))
            return true;
    }
    return std::ranges::any_of(wordsOf(path), [](const std::string& word) { return word.starts_with("tmp"); });
}

bool isNumbered(std::string_view path)
{
    const std::string extension = extensionOf(path);
    const bool endsInNumber = extension.size() > 1 && std::isdigit(static_cast<unsigned char>(extension.back())) &&
                              kindOfExtension(extension) == ExtensionKind::Unknown;
    return endsInNumber || withoutExtension(path).find_first_of(digits) != std::string_view::npos;
}

} // namespace ckpt::watch
