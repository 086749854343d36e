#include "model/formats/impostors/clues.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt::impostors {
namespace {

Diagnosis notRead(const FormatInfo& format, std::string_view description, std::string remedy)
{
    return {{FindingCode::UnsupportedFormat,
             fmt::format("This is {}, which Checkpoint Browser does not read.", description), std::move(remedy)},
            format};
}

/// A small map whose first key is a short word.
bool isMessagePack(std::string_view head)
{
    const auto byte = [&](std::size_t offset) { return static_cast<unsigned char>(head[offset]); };
    if (head.size() < 64 || byte(0) <= 0x80 || byte(0) > 0x8F || byte(1) < 0xA3 || byte(1) > 0xBF)
        return false;
    return std::ranges::all_of(head.substr(2, byte(1) - 0xA0),
                               [](char letter) { return letter > ' ' && letter <= '~'; });
}

bool isOrbaxPart(std::string_view head)
{
    const bool isDatabase = head.starts_with("\x0C\xDB\x3A\x2A") || head.starts_with("\x0C\xDB\x20\xDE"); // OCDBT
    return isDatabase || (head.starts_with('{') &&
                          (contains(head, "\"tree_metadata\"") || contains(head, "\"init_timestamp_nsecs\"")));
}

} // namespace

std::optional<Diagnosis> diagnoseForeignFormat(const Input& input)
{
    const std::string_view head = input.head();
    if (isOrbaxPart(head)) {
        return Diagnosis{{FindingCode::UnsupportedFormat,
                          "This is one file of an Orbax checkpoint, and of no use alone.",
                          "Open the checkpoint's folder, with every file under the name that it was saved with."},
                         FormatInfo{"orbax", "Orbax"}};
    }
    if (head.starts_with("lmgg") || head.starts_with("fmgg") || head.starts_with("tjgg"))
        return notRead({"ggml", "GGML"}, "a GGML model, the forerunner of GGUF",
                       "Open the checkpoint that it was converted from.");
    if (isMessagePack(head))
        return notRead({"msgpack", "MessagePack"}, "a MessagePack file from another program than Flax",
                       "Save its arrays as a NumPy archive, and open that.");
    return std::nullopt;
}

} // namespace ckpt::impostors
