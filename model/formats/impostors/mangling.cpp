#include "model/core/shell.h"
#include "model/core/text.h"
#include "model/formats/impostors/clues.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

namespace ckpt::impostors {
namespace {

using namespace std::string_view_literals;

/// Enough random bytes to hold each pair of bytes a few dozen times.
constexpr std::uint64_t sampleSize = 8 * mebibyte;
constexpr std::string_view replacementCharacter = "\xEF\xBF\xBD";

/// What is left of a format's signature, whichever way it was mangled.
enum class Signature : std::uint8_t { None, Hdf5, Zip, Pickle, TextPickle, OtherBinary };

bool startsLikePickle(std::string_view head)
{
    // The opcode 0x80 as it is, replaced, or recoded from Latin-1 or Windows-1252; then the protocol.
    return std::ranges::any_of(std::array{"\x80"sv, replacementCharacter, "\xC2\x80"sv, "\xE2\x82\xAC"sv},
                               [&](std::string_view opcode) {
                                   return head.size() > opcode.size() && head.starts_with(opcode) &&
                                          head[opcode.size()] >= 2 && head[opcode.size()] <= 5;
                               });
}

bool startsLikeBson(std::string_view head)
{
    return contains(head, "\x02tag\0"sv) || contains(head, "\x02tag ") || contains(head, "\x02tag\x06");
}

Signature signatureIn(std::string_view head)
{
    const std::string_view start = head.substr(0, 32);
    if (contains(start, "HDF\r") || contains(start, "HDF\n"))
        return Signature::Hdf5;
    if (head.starts_with("PK\3\4"))
        return Signature::Zip;
    const bool isSafetensors = !head.starts_with('{') && contains(start, "{\"") && contains(head, "\"data_offsets\"");
    const bool isJulia =
        head.starts_with("HDF5-based Julia") || head.starts_with("Julia data file") || startsLikeBson(head);
    const bool isMxnet = head.starts_with("\x12\x01");
    if (isSafetensors || isJulia || isMxnet || contains(start.substr(0, 10), "NUMPY\1"))
        return Signature::OtherBinary;
    if (startsLikePickle(head))
        return Signature::Pickle;
    const auto opens = [&](std::string_view opcodes) { return head.starts_with(opcodes); };
    return std::ranges::any_of(std::array{"(dp"sv, "(lp"sv, "ccopy_reg"sv, "ccollections"sv, "cnumpy"sv}, opens)
               ? Signature::TextPickle
               : Signature::None;
}

std::size_t occurrences(std::string_view text, std::string_view part)
{
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
        ++count;
    return count;
}

/// How far a zip's directory is from where its end record says it is. Empty where that cannot be told.
std::optional<std::int64_t> zipDirectoryShift(const Input& input)
{
    constexpr std::size_t recordSize = 22;
    const std::string tail = lastBytes(input, 4 * kibibyte);
    const std::size_t record = tail.rfind("PK\5\6");
    if (record == std::string::npos || tail.size() - record < recordSize)
        return std::nullopt;
    const auto size = load<std::uint32_t>(asBytes(tail), record + 12);
    const auto offset = load<std::uint32_t>(asBytes(tail), record + 16);
    if (offset == UINT32_MAX)
        return std::nullopt;
    const std::uint64_t end = input.bytes->size() - tail.size() + std::min(record, tail.rfind("PK\6\6"));
    return static_cast<std::int64_t>(end) - offset - size;
}

/// Every line feed has a carriage return before it. By chance, one in 256 does.
bool gainedCarriageReturns(std::string_view sample)
{
    const std::size_t pairs = occurrences(sample, "\r\n");
    const std::size_t enough = sample.starts_with("\x93NUMPY") ? 1 : 2; // That header ends in a line feed.
    return pairs >= enough && pairs == occurrences(sample, "\n");
}

bool lostCarriageReturns(const Input& input, std::string_view sample, Signature signature)
{
    if (contains(sample.substr(0, kibibyte), "\x89HDF\n")) // HDF5's signature is made to show this.
        return true;

    // Only where two returns came before a line feed is a pair left.
    const std::size_t pairs = occurrences(sample, "\r\n");
    if (pairs == 0 && signature == Signature::Zip) {
        const std::int64_t lost = -zipDirectoryShift(input).value_or(0);
        if (lost > 0 && static_cast<std::uint64_t>(lost) <= 4 + input.bytes->size() / 8192)
            return true;
    }
    // In the low bits of real numbers, CR LF is as common as the pairs next to it.
    const auto isCommon = [&](std::string_view pair) { return occurrences(sample, pair) >= 12 * (pairs + 1); };
    return std::ranges::all_of(std::array{"\r\t"sv, "\r\v"sv, "\f\n"sv, "\x0E\n"sv}, isCommon);
}

/// Every binary format has a zero byte near its start, except a pickle, where it is only likely.
bool lostZeros(std::string_view sample, Signature signature)
{
    if (sample.size() < 64 || contains(sample, "\0"sv) || signature == Signature::TextPickle)
        return false;
    return signature != Signature::Pickle || contains(sample, "   ");
}

/// Real numbers are never valid UTF-8 for long.
bool wasRecoded(std::string_view sample)
{
    // A sample is cut back to an ASCII byte, so that it does not end inside a letter. Most fail in the first 64 KiB.
    const auto isAscii = [](unsigned char byte) { return byte < 0x80; };
    const auto isValid = [&](std::string_view text) {
        while (!text.empty() && !isAscii(text.back()))
            text.remove_suffix(1);
        return validUtf8(text) == text;
    };
    return isValid(sample.substr(0, 64 * kibibyte)) && isValid(sample) &&
           std::ranges::count_if(sample, std::not_fn(isAscii)) >= 32;
}

/// The low bytes of UTF-16 text, which is what Windows PowerShell makes of a program's output.
std::string narrowed(std::string_view wide)
{
    std::string narrow;
    for (std::size_t i = 2; i < wide.size(); i += 2)
        narrow += wide[i];
    return narrow;
}

Diagnosis mangled(std::string_view how, std::string repair = {})
{
    const std::string_view again = "Copy the original again in binary mode, and keep editors away from it. In Git, "
                                   "mark such files as binary in .gitattributes.";
    return {
        {.code = FindingCode::TextMangled,
         .message = fmt::format("This checkpoint was handled as text: {}.", how),
         .remedy = fmt::format("{} {}", again,
                               repair.empty() ? "The change cannot be undone."
                                              : "If the original is gone, this may undo the change; check the result."),
         .snippet = std::move(repair)}};
}

} // namespace

std::optional<Diagnosis> diagnoseMangling(const Input& input)
{
    const std::string_view head = input.head();
    if (head.starts_with("\xFF\xFE") && signatureIn(narrowed(head)) != Signature::None)
        return mangled("it was recoded as UTF-16, as by the > of Windows PowerShell");
    const bool hasMark = head.starts_with(utf8Mark);
    const Signature signature = signatureIn(head.substr(hasMark ? utf8Mark.size() : 0));
    if (signature == Signature::None || (signature == Signature::Zip && !hasMark && zipDirectoryShift(input) == 0))
        return std::nullopt;

    const std::string sample = input.bytes->readText(sampleSize);
    const auto filter = [&](std::string_view command) {
        const std::string repaired = joinPath(folderOf(input.path), "repaired-" + fileNameOf(input.path));
        return fmt::format("{} < {} > {}", command, shellQuoted(input.path), shellQuoted(repaired));
    };
    if (lostZeros(sample, signature))
        return mangled(contains(sample, "   ") ? "every zero byte became a space, as when an editor saves a file"
                                               : "its zero bytes were removed");
    if (signature != Signature::TextPickle && wasRecoded(sample)) {
        if (contains(sample, replacementCharacter))
            return mangled("bytes that are not valid UTF-8 became replacement characters");
        return mangled("its bytes were recoded as UTF-8", filter("iconv -f UTF-8 -t LATIN1"));
    }
    if (gainedCarriageReturns(sample))
        return mangled("each LF byte became CR LF, as in a text-mode transfer to Windows",
                       filter(R"(perl -pe 's/\r\n/\n/')"));
    if (lostCarriageReturns(input, sample, signature))
        return mangled("each CR LF became LF, as in a text-mode transfer from Windows");
    if (hasMark)
        return mangled("an editor put a byte-order mark before it", filter("tail -c +4"));
    return std::nullopt;
}

} // namespace ckpt::impostors
