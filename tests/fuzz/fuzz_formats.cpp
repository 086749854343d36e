// One libFuzzer program for all parsers. CKPT_FUZZ_TARGET picks a row of the table of formats, so that each gets its
// own corpus and its own time, and a new format is a target without a line here. See the script `run`.

#include "model/formats/hdf5/census/census.h"
#include "tests/fuzz/exercise.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <fstream>

using namespace ckpt;

namespace {

/// "NumPy archive" is numpy-archive. What no format recognises goes to the impostors.
std::string targetOf(const Format* format)
{
    std::string name(format ? format->name : "impostors");
    std::ranges::transform(name, name.begin(), [](unsigned char letter) {
        return std::isalnum(letter) ? static_cast<char>(std::tolower(letter)) : '-';
    });
    return name;
}

/// The other HDF5 targets start a worker for each input, which leaves them few runs for the part that is ours.
constexpr const char* censusTarget = "hdf5-census";

bool tryCensus(const ByteSource& file)
{
    const std::optional<std::uint64_t> offset = hdf5::Superblock::find(file);
    try {
        if (offset)
            hdf5::takeCensus(file, hdf5::Superblock::read(file, *offset));
    } catch (const Error& error) {
        if (!error.isDamage() && error.kind() != ErrorKind::OverLimit)
            throw;
    }
    return offset.has_value();
}

std::string_view chosenTarget()
{
    const char* const target = std::getenv("CKPT_FUZZ_TARGET");
    return target ? target : "";
}

} // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/)
{
    if (chosenTarget() != "list")
        return 0;
    for (const Format* format : allFormats()) {
        if (format->recognises)
            std::puts(targetOf(format).c_str());
    }
    std::puts(targetOf(nullptr).c_str());
    std::puts(censusTarget);
    std::exit(EXIT_SUCCESS);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    constexpr int notForThisCorpus = -1;
    const ByteSpan bytes = std::as_bytes(std::span(data, size));
    const std::string path = "fuzz-input";
    const SharedBytes file = inMemory({bytes.begin(), bytes.end()});
    if (chosenTarget() == censusTarget)
        return tryCensus(*file) ? 0 : notForThisCorpus;
    if (!chosenTarget().empty() && targetOf(formatOf(Input(file, path))) != chosenTarget())
        return notForThisCorpus;

    // An edit reads its source again, and an index looks for shards beside itself, so it has to be a file.
    std::remove(path.c_str());
    std::ofstream(path, std::ios::binary) << asText(bytes);
    test::exercise(*openCheckpoint(path));
    return 0;
}
