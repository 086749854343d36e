// One libFuzzer program for all parsers. CKPT_FUZZ_TARGET picks one, or is "list". See the script `run`.

#include "tests/fuzz/targets.h"

#include <cstdio>
#include <cstdlib>

namespace {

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
    for (const std::string& target : ckpt::test::fuzzTargets())
        std::puts(target.c_str());
    std::exit(EXIT_SUCCESS);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    constexpr int notForThisCorpus = -1;
    return ckpt::test::fuzzOne(chosenTarget(), std::as_bytes(std::span(data, size))) ? 0 : notForThisCorpus;
}
