#include "model/core/text.h"
#include "model/formats/contract/zeros.h"
#include "model/formats/impostors/clues.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ckpt::impostors {
namespace {

using namespace std::string_view_literals;

Diagnosis diagnoseEmpty()
{
    return {{.code = FindingCode::EmptyFile,
             .message = "The file is empty. Its writer was stopped or failed before it wrote anything, the disk was "
                        "full, or a copy never began."}};
}

/// A crash can leave a file its length and none of its data. So does a download that only reserved the space.
std::optional<Diagnosis> diagnoseZeros(const Input& input)
{
    constexpr std::uint64_t searched = 64 * mebibyte;
    constexpr std::uint64_t smallestBlock = 512;
    if (input.head().substr(0, smallestBlock).find_first_not_of('\0') != std::string_view::npos)
        return std::nullopt;

    const std::uint64_t size = input.bytes->size();
    const std::string start = input.bytes->readText(searched);
    const std::uint64_t zeros = std::min(start.find_first_not_of('\0'), start.size());
    const std::string what = zeros == size
                                 ? fmt::format("The file holds nothing but zeros ({}).", counted(size, "byte"))
                                 : fmt::format("The file begins with {}{} zero bytes where its header should be.",
                                               zeros == searched ? "at least " : "", groupDigits(zeros));
    return Diagnosis{{.code = FindingCode::ZeroFilled,
                      .message = what + " Space was set aside and never filled, as after a crash or a download "
                                        "that did not finish.",
                      .extent = Extent{.range = {0, zeros}}}};
}

/// A file that ends before any format could tell that it is its own.
std::optional<Diagnosis> diagnoseStub(const Input& input)
{
    constexpr auto signatures =
        std::to_array({"PK\3\4"sv, "HDF5-based Julia Data Format, version 0.0.0"sv,
                       "Julia data file (HDF5), version 0.0.0"sv, "Julia data file (HDF5), version 0.1.0"sv});
    constexpr std::uint64_t shortestCheckpoint = 24;
    const std::string_view head = input.head();
    const bool startsSignature =
        std::ranges::any_of(signatures, [&](std::string_view signature) { return signature.starts_with(head); });
    const bool isBinaryScrap = head.size() < shortestCheckpoint && (!isText(head) || validUtf8(head) != head);
    const bool mayBeALength = head.size() < sizeof(std::uint32_t); // BSON and safetensors start with one.
    if (!startsSignature && !isBinaryScrap && !mayBeALength)
        return std::nullopt;
    return Diagnosis{{.code = FindingCode::Truncated,
                      .message = fmt::format("The file was cut short: it ends after {}, before its header does.",
                                             counted(head.size(), "byte")),
                      .remedy = std::string(usualRemedy(FindingCode::EmptyFile))}};
}

Diagnosis diagnoseUnknown(const Input& input)
{
    std::string start;
    for (const char byte : input.head().substr(0, 8))
        start += fmt::format(" {:02x}", static_cast<unsigned char>(byte));
    return {{.code = FindingCode::UnsupportedFormat,
             .message = "This is not a known checkpoint format. The file begins with the bytes" + start + ".",
             .remedy = "Check that it is the file you meant. If it is one part of a split download, join the parts "
                       "first. Otherwise save it again in a format such as safetensors."}};
}

} // namespace

std::optional<Finding> diagnoseZeroEnd(const Input& input)
{
    constexpr std::uint64_t searched = gibibyte;
    const std::uint64_t size = input.bytes->size();
    const SharedBytes end = slice(input.bytes, {size - std::min(size, searched), searched});
    const std::uint64_t zeros = zerosAround(*end, end->size(), {}).size;

    // A file can be cut inside a bias of zeros, so a short run proves nothing.
    if (zeros == size || zeros < std::clamp(size / 10, 4 * kibibyte, mebibyte))
        return std::nullopt;
    return Finding{.code = FindingCode::ZeroFilled,
                   .message = fmt::format(
                       "{} last {} of this file ({}%) is only zeros, as after an unfinished download.",
                       zeros < searched ? "The" : "At least the", readableSize(zeros), (100 * zeros + size / 2) / size),
                   .remedy = std::string(usualRemedy(FindingCode::Truncated)),
                   .extent = Extent{.range = {size - zeros, zeros}}};
}

Diagnosis diagnoseUnrecognised(const Input& input, FindFormat findFormat)
{
    if (input.head().empty())
        return diagnoseEmpty();
    if (std::optional<Diagnosis> wrapper = diagnoseWrapper(input, findFormat))
        return *wrapper;
    for (const auto diagnose : {diagnoseForeignFormat, diagnoseZeros, diagnoseStub, diagnoseText}) {
        if (std::optional<Diagnosis> diagnosis = diagnose(input))
            return *diagnosis;
    }
    return diagnoseUnknown(input);
}

} // namespace ckpt::impostors
