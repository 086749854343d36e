#include "model/codecs/compression/decoder.h"
#include "model/codecs/zip/archive.h"
#include "model/core/shell.h"
#include "model/core/text.h"
#include "model/formats/impostors/clues.h"
#include "model/io/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace ckpt::impostors {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t tarBlock = 512;
constexpr std::size_t mostMembers = 200;

struct Compressor {
    std::string_view program;
    std::string_view signature;
    std::optional<Compression> decoder{}; ///< Where we have one, to look inside.
};

constexpr auto compressors = std::to_array<Compressor>({
    {"gzip", "\x1F\x8B\x08", Compression::Gzip},
    {"zstd", "\x28\xB5\x2F\xFD", Compression::Zstd},
    {"xz", "\xFD\x37zXZ\0"sv},
    {"bzip2", "BZh"},
    {"lz4", "\x04\x22\x4D\x18"},
});

Diagnosis wrapped(FormatInfo format, std::string message, std::string command)
{
    return {{.code = FindingCode::Wrapped, .message = std::move(message), .snippet = std::move(command)}, format};
}

bool isTar(std::string_view head)
{
    return hasAt(head, 257, "ustar");
}

std::vector<std::string> tarMembers(const ByteSource& tar)
{
    std::vector<std::string> names;
    std::uint64_t offset = 0;
    for (std::size_t seen = 0; seen < mostMembers && tar.contains({offset, tarBlock}); ++seen) {
        const Bytes block = tar.read({offset, tarBlock});
        const std::string_view header = asText(block);
        if (!isTar(header))
            break;
        if (header[156] == '0') // A regular file.
            names.push_back(printable(header.substr(0, std::min<std::size_t>(header.find('\0'), 100))));
        const std::string_view octal = header.substr(124, 12);
        std::uint64_t size = 0;
        std::from_chars(octal.data(), octal.data() + octal.size(), size, 8);
        offset += tarBlock + (size + tarBlock - 1) / tarBlock * tarBlock;
    }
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

/// As much of the start as can be decoded.
Input peekInside(const Input& input, Compression compression)
{
    Bytes start(64 * kibibyte);
    const std::unique_ptr<Decoder> decoder = Decoder::create(compression, slice(input.bytes, {0, mebibyte}));
    ignoreDamage([&] { decoder->decode(start); });
    start.resize(decoder->produced());
    return {inMemory(std::move(start)), ""};
}

/// "model.pt.gz" unpacks to "model.pt", and a "model.pt" that hides its compression to "model.unpacked.pt".
std::string unpackedPath(const std::string& path)
{
    constexpr auto packed = std::to_array<std::string_view>({".gz", ".zst", ".xz", ".bz2", ".lz4"});
    const std::string extension = extensionOf(path);
    const std::string stem = path.substr(0, path.size() - extension.size());
    return std::ranges::count(packed, extension) > 0 ? stem : stem + ".unpacked" + extension;
}

Diagnosis compressedFile(const Input& input, const Compressor& compressor, FindFormat findFormat)
{
    const FormatInfo format = {compressor.program, compressor.program};
    std::string message = fmt::format("The file is compressed with {}.", compressor.program);
    bool holdsTar = contains(fileNameOf(input.path), ".tar.");
    if (compressor.decoder) {
        const Input inside = peekInside(input, *compressor.decoder);
        holdsTar = isTar(inside.head());
        if (holdsTar) {
            const std::vector<std::string> names = tarMembers(*inside.bytes);
            message +=
                " Inside is a tar archive" + (names.empty() ? "." : " that starts with " + listInWords(names) + ".");
        } else if (const Format* found = findFormat(inside)) {
            message += fmt::format(" Inside is a checkpoint ({}).", found->name);
        }
    }
    const std::string path = shellQuoted(input.path);
    return wrapped(
        format, message,
        holdsTar ? "tar -xf " + path
                 : fmt::format("{} -dc < {} > {}", compressor.program, path, shellQuoted(unpackedPath(input.path))));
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
    for (const Compressor& compressor : compressors) {
        if (head.starts_with(compressor.signature))
            return compressedFile(input, compressor, findFormat);
    }
    if (isTar(head))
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
