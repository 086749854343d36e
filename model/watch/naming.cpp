#include "model/watch/naming.h"

#include "model/core/words.h"
#include "model/formats/extensions.h"
#include "model/io/paths.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace ckpt::watch {
namespace {

constexpr std::string_view indexSuffix = ".index.json";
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

bool isIndexName(std::string_view fileName)
{
    return fileName.ends_with(indexSuffix);
}

NameKind kindOfName(std::string_view fileName)
{
    if (isTemporary(fileName))
        return NameKind::Temporary;
    if (isIndexName(fileName))
        return std::max(kindOfName(fileName.substr(0, fileName.size() - indexSuffix.size())), NameKind::Undecided);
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

std::optional<ShardName> parseShardName(std::string_view fileName)
{
    constexpr std::string_view of = "-of-";
    const std::size_t middle = fileName.rfind(of);
    if (middle == std::string_view::npos || middle == 0)
        return std::nullopt;
    const std::size_t dash = fileName.find_last_not_of(digits, middle - 1);
    std::uint32_t count = 0;
    const auto [end, failure] = std::from_chars(fileName.begin() + middle + of.size(), fileName.end(), count);
    const std::string_view extension(end, fileName.end());

    // Shards are numbered with leading zeros. Without them, "epoch-3-of-10.pt" is a checkpoint of its own.
    if (failure != std::errc() || dash == std::string_view::npos || middle - dash <= 4 || !extension.starts_with('.'))
        return std::nullopt;
    return ShardName{std::string(fileName.substr(0, dash)).append(extension).append(indexSuffix), count};
}

bool isNumbered(std::string_view path)
{
    const std::string extension = extensionOf(path);
    const bool endsInNumber = extension.size() > 1 && std::isdigit(static_cast<unsigned char>(extension.back())) &&
                              kindOfExtension(extension) == ExtensionKind::Unknown;
    return endsInNumber || withoutExtension(path).find_first_of(digits) != std::string_view::npos;
}

} // namespace ckpt::watch
