#include "model/codecs/compression/compressed_file.h"
#include "model/codecs/tar/archive.h"
#include "model/codecs/zip/archive.h"
#include "model/core/shell.h"
#include "model/core/text.h"
#include "model/formats/impostors/clues.h"
#include "model/io/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ckpt::impostors {
namespace {

Diagnosis wrapped(FormatInfo format, std::string message, std::string command)
{
    return {{.code = FindingCode::Wrapped, .message = std::move(message), .snippet = std::move(command)}, format};
}

std::vector<std::string> tarMembers(const ByteSource& tar)
{
    constexpr std::size_t mostHeaders = 200;
    const tar::Archive archive = tar::Archive::read(tar, mostHeaders);
    std::vector<std::string> names(archive.members.size());
    std::ranges::transform(archive.members, names.begin(), printable, &tar::Archive::Member::name);
    return names;
}

std::string holding(std::span<const std::string> names)
{
    return names.empty() ? "" : " It holds " + listInWords(names) + ".";
}

Diagnosis tarArchive(const Input& input)
{
    const std::vector<std::string> names = tarMembers(*input.bytes);
    if (std::ranges::count(names, "sys_info") > 0 &&
        (std::ranges::count(names, "pickle") > 0 || contains(input.head(), "protocol_version"))) {
        return {{.code = FindingCode::UnsupportedFormat,
                 .message = "This is the tar format of the earliest PyTorch, which Checkpoint Browser does not read.",
                 .remedy = "If you trust the file, load it with weights_only=False and save it again."},
                FormatInfo{"pytorch-tar", "PyTorch (tar)"}};
    }
    return wrapped({"tar", "tar archive"}, "This is a tar archive." + holding(names),
                   "tar -xf " + shellQuoted(input.path));
}

/// "model.pt.gz" unpacks to "model.pt", and a "model.pt" that hides its compression to "model.unpacked.pt".
std::string unpackedPath(const std::string& path)
{
    constexpr auto packed = std::to_array<std::string_view>({".gz", ".zst", ".xz", ".bz2", ".lz4"});
    const std::string extension = extensionOf(path);
    const std::string stem = path.substr(0, path.size() - extension.size());
    return std::ranges::count(packed, extension) > 0 ? stem : stem + ".unpacked" + extension;
}

std::optional<Diagnosis> compressedFile(const Input& input, const Compressor& compressor, FindFormat findFormat)
{
    const FormatInfo format = {compressor.name, compressor.name};
    std::string message = fmt::format("The file is compressed with {}.", compressor.name);
    const Unpacked start = unpackStart(compressor, input.bytes, 64 * kibibyte);
    const bool isCut = start.damage && start.damage->kind() == ErrorKind::Truncated;
    // A cut this early, or in the first block, takes what would have told a compressed pickle from other files.
    if (isCut && (start.bytes->size() < 2 || !compressor.isProgram)) {
        return Diagnosis{{.code = FindingCode::Truncated,
                          .message = fmt::format("{} It was cut short after {}, too early to tell what it holds.",
                                                 message, counted(input.bytes->size(), "byte")),
                          .remedy = std::string(usualRemedy(FindingCode::EmptyFile))},
                         format};
    }
    if (!compressor.isProgram)
        return std::nullopt; // Its signature is too short to prove anything.
    if (start.damage && !isCut) {
        return Diagnosis{{.code = FindingCode::Malformed,
                          .message = start.damage->what(),
                          .remedy = std::string(usualRemedy(FindingCode::EmptyFile))},
                         format};
    }

    const Input inside(start.bytes, "");
    const bool holdsTar = tar::startsLikeTar(inside.head());
    if (holdsTar) {
        const std::vector<std::string> names = tarMembers(*inside.bytes);
        message += " Inside is a tar archive" + (names.empty() ? "." : " that starts with " + listInWords(names) + ".");
    } else if (const Format* found = findFormat(inside)) {
        message += fmt::format(" Inside is a checkpoint ({}).", found->name);
    }
    const std::string path = shellQuoted(input.path);
    return wrapped(format, message,
                   holdsTar
                       ? "tar -xf " + path
                       : fmt::format("{} -dc < {} > {}", compressor.name, path, shellQuoted(unpackedPath(input.path))));
}

/// "best.pt (PyTorch)", where the start of the member says that much.
std::string describeMember(const zip::Archive& archive, const zip::Entry& entry, FindFormat findFormat)
{
    const Format* format = nullptr;
    try {
        format = findFormat(Input(textInMemory(archive.open(entry)->readText(64 * kibibyte)), entry.name));
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::System || error.kind() == ErrorKind::ChangedOnDisk)
            throw;
    }
    return printable(entry.name) + (format ? fmt::format(" ({})", format->name) : "");
}

Diagnosis zipArchive(const Input& input, FindFormat findFormat)
{
    constexpr std::size_t mostDescribed = 5;
    const FormatInfo format = {"zip", "zip archive"};
    const zip::Archive archive(input.bytes);
    if (archive.damage())
        return {*archive.damage(), format}; // Perhaps a checkpoint that has lost what would have told us so.

    std::vector<zip::Entry> entries(archive.entries().begin(), archive.entries().end());
    std::erase_if(entries, [](const zip::Entry& entry) { return entry.name.ends_with('/'); });
    std::ranges::stable_sort(entries, std::greater(), &zip::Entry::size);
    std::vector<std::string> names;
    names.reserve(entries.size());
    for (const zip::Entry& entry : entries)
        names.push_back(names.size() < mostDescribed ? describeMember(archive, entry, findFormat) : "");
    return wrapped(format, "This is a zip archive, but not itself a checkpoint." + holding(names),
                   "unzip " + shellQuoted(input.path));
}

} // namespace

std::optional<Diagnosis> diagnoseWrapper(const Input& input, FindFormat findFormat)
{
    const std::string_view head = input.head();
    if (const Compressor* compressor = Compressor::of(head))
        return compressedFile(input, *compressor, findFormat);
    if (tar::startsLikeTar(head))
        return tarArchive(input);
    if (zip::startsLikeZip(head))
        return zipArchive(input, findFormat);
    if (head.starts_with("7z\xBC\xAF\x27\x1C"))
        return wrapped({"7z", "7-Zip archive"}, "This is a 7-Zip archive.", "7z x " + shellQuoted(input.path));
    if (head.starts_with("Rar!\x1A\x07"))
        return wrapped({"rar", "RAR archive"}, "This is a RAR archive.", "unrar x " + shellQuoted(input.path));
    return std::nullopt;
}

} // namespace ckpt::impostors
