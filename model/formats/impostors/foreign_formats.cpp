#include "model/formats/impostors/clues.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ckpt::impostors {
namespace {

/// A format that we know and do not read.
struct ForeignFormat {
    FormatInfo format;
    std::string_view description;
    std::string_view remedy;
    std::string_view snippet{};

    Diagnosis diagnosis() const
    {
        return {{.code = FindingCode::UnsupportedFormat,
                 .message = fmt::format("This is {}, which Checkpoint Browser does not read.", description),
                 .remedy = std::string(remedy),
                 .snippet = std::string(snippet)},
                format};
    }
};

constexpr std::string_view openTheOriginal = "Open the checkpoint that it was converted from.";

constexpr ForeignFormat ggml = {{"ggml", "GGML"}, "a GGML model, the forerunner of GGUF", openTheOriginal};
constexpr ForeignFormat orbax = {{"orbax", "Orbax"},
                                 "an Orbax checkpoint",
                                 "Restore it with Orbax, save its arrays as .npz or safetensors, and open that."};
constexpr ForeignFormat flax = {{"flax-msgpack", "Flax msgpack"},
                                "a MessagePack file such as Flax writes",
                                "Restore it with Flax, save its arrays as .npz or safetensors, and open that."};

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

const ForeignFormat* foreignFormatOf(const Input& input)
{
    const std::string_view head = input.head();
    if (head.starts_with("lmgg") || head.starts_with("fmgg") || head.starts_with("tjgg"))
        return &ggml;
    if (isOrbaxPart(head))
        return &orbax;
    return isMessagePack(head) ? &flax : nullptr;
}

} // namespace

std::optional<Diagnosis> diagnoseForeignFormat(const Input& input)
{
    const ForeignFormat* foreign = foreignFormatOf(input);
    return foreign ? std::optional(foreign->diagnosis()) : std::nullopt;
}

std::optional<Diagnosis> diagnoseForeignFolder(std::span<const std::string> names)
{
    constexpr auto markers = std::to_array<std::pair<std::string_view, const ForeignFormat*>>({
        {"_CHECKPOINT_METADATA", &orbax},
        {"_METADATA", &orbax},
        {"manifest.ocdbt", &orbax},
    });
    for (const auto& marker : markers) {
        if (std::ranges::any_of(names, [&](const std::string& name) { return name.ends_with(marker.first); }))
            return marker.second->diagnosis();
    }
    return std::nullopt;
}

} // namespace ckpt::impostors
