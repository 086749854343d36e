#include "tests/fuzz/orbax_folder.h"

#include "model/codecs/compression/crc32.h"
#include "tests/fuzz/exercise.h"

#include <filesystem>
#include <fstream>

namespace ckpt::test {
namespace {

using namespace std::string_literals;

constexpr std::string_view manifestMagic = "\x0C\xDB\x3A\x2A";
constexpr std::string_view nodeMagic = "\x0C\xDB\x20\xDE";
constexpr std::size_t headerSize = 12;
constexpr std::size_t checksumSize = 4;

std::string bytesOfNumber(auto number)
{
    return std::string(asText(std::as_bytes(std::span(&number, 1))));
}

/// With the right length and checksum, which would otherwise stop nearly every mutation.
std::string sealed(std::string_view magic, std::string_view content)
{
    std::string whole(magic);
    whole.append(bytesOfNumber(std::uint64_t{headerSize + content.size() + checksumSize})).append(content);
    return whole + bytesOfNumber(crc32cOf(asBytes(whole)));
}

/// Its one version has all of the file "n" as its root.
std::string manifestFor(std::size_t nodeSize)
{
    std::string content(2 + 16 + 5, '\0'); // No compression, and a configuration of zeros.
    content += "\1\1\0n"s + "\1\1\0\0\0"s;
    for (; nodeSize >= 0x80; nodeSize >>= 7)
        content += static_cast<char>(nodeSize | 0x80);
    return sealed(manifestMagic, content + static_cast<char>(nodeSize));
}

} // namespace

bool fuzzOrbaxFolder(ByteSpan input)
{
    const std::string_view text = asText(input);
    const std::string_view magic = text.substr(0, nodeMagic.size());
    if (text.size() < headerSize + checksumSize || (magic != manifestMagic && magic != nodeMagic))
        return false;

    // A file can hold several nodes, of which this takes the first.
    const std::size_t size =
        std::clamp<std::size_t>(load<std::uint64_t>(input, magic.size()), headerSize + checksumSize, text.size());
    const std::string first = sealed(magic, text.substr(headerSize, size - headerSize - checksumSize));
    std::filesystem::remove_all("fuzz-folder");
    std::filesystem::create_directory("fuzz-folder");
    std::ofstream("fuzz-folder/n", std::ios::binary) << first;
    std::ofstream("fuzz-folder/manifest.ocdbt", std::ios::binary)
        << (magic == nodeMagic ? manifestFor(first.size()) : first);
    exercise(*openCheckpoint("fuzz-folder"));
    return true;
}

} // namespace ckpt::test
