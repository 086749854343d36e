#include "tests/fuzz/targets.h"

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/orbax_folder.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <fstream>

namespace ckpt::test {
namespace {

std::string targetOf(const Format* format)
{
    std::string name(format ? format->name : "impostors");
    std::ranges::transform(name, name.begin(), [](unsigned char letter) {
        return std::isalnum(letter) ? static_cast<char>(std::tolower(letter)) : '-';
    });
    return name;
}

} // namespace

std::vector<std::string> fuzzTargets()
{
    std::vector<std::string> targets = {targetOf(nullptr), std::string(orbaxTarget)};
    for (const Format* format : allFormats()) {
        if (format->recognises)
            targets.push_back(targetOf(format));
    }
    return targets;
}

bool fuzzOne(std::string_view target, ByteSpan input)
{
    if ((target.empty() || target == orbaxTarget) && fuzzOrbaxFolder(input))
        return true;
    const std::string path = "fuzz-input";
    if (!target.empty() && targetOf(formatOf(Input(inMemory({input.begin(), input.end()}), path))) != target)
        return false;

    // An edit reads its source again, and an index looks for shards beside itself, so it has to be a file.
    std::remove(path.c_str());
    std::ofstream(path, std::ios::binary) << asText(input);
    exercise(*openCheckpoint(path));
    return true;
}

} // namespace ckpt::test
