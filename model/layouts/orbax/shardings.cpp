#include "model/layouts/orbax/shardings.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::layouts::orbax {
namespace {

/// Empty for anything but Base64, in either of its alphabets.
std::string fromBase64(std::string_view text)
{
    constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/";
    std::string decoded;
    std::size_t bits = 0;
    std::size_t count = 0;
    for (const char letter : text.substr(0, text.find('='))) {
        const std::size_t digit = alphabet.find(letter);
        if (digit == std::string_view::npos)
            return {};
        bits = bits << 6 | (digit < 64 ? digit : digit - 2);
        if (count += 6; count >= 8)
            decoded += static_cast<char>(bits >> (count -= 8));
    }
    return decoded;
}

/// JAX has spelled them cuda:0, gpu:0, cuda(id=0), TFRT_CPU_0 and TPU_0(process=0,(0,0,0,0)).
Placement deviceNamed(std::string_view name)
{
    const std::vector<std::string> words = wordsOf(name);
    if (words.empty() || mentions(words, {"cpu"}))
        return Placement::cpu();
    const auto number = std::ranges::find_if(words, isNumber);
    return Placement::parse(words.front() + (number == words.end() ? "" : ":" + *number)).value_or(Placement::cpu());
}

std::string plainText(const Json& json)
{
    return json.is_string() ? textIn(json) : json.dump();
}

void collectIds(const Json& mesh, std::vector<std::string>& ids)
{
    if (!mesh.is_array()) {
        ids.push_back(plainText(memberOf(mesh, "id")));
        return;
    }
    for (const Json& row : mesh)
        collectIds(row, ids);
}

/// "data 2 × model 2, on devices 0, 1, 2 and 3"
std::string meshText(const Json& sharding)
{
    const Json& names = memberOf(sharding, "axis_names");
    const Json& sizes = memberOf(sharding, "shape");
    std::vector<std::string> axes(names.is_array() && sizes.is_array() ? std::min(names.size(), sizes.size()) : 0);
    for (std::size_t i = 0; i < axes.size(); ++i)
        axes[i] = plainText(names[i]) + " " + plainText(sizes[i]);
    std::vector<std::string> ids;
    if (const Json& mesh = memberOf(memberOf(sharding, "device_mesh"), "mesh"); mesh.is_array())
        collectIds(mesh, ids);
    const std::string devices = ids.size() == 1 ? ", on device " : ", on devices ";
    return printable(join(axes, " × ") + (ids.empty() ? "" : devices + listInWords(ids, 8)));
}

/// As in JAX: P('data', None).
std::string partitionText(const Json& axes, std::string_view opening)
{
    std::vector<std::string> parts;
    for (const Json& axis : axes) {
        if (axis.is_array())
            parts.push_back(partitionText(axis, "("));
        else
            parts.push_back(axis.is_null() ? "None" : "'" + plainText(axis) + "'");
    }
    return std::string(opening) + join(parts, ", ") + ")";
}

} // namespace

Shardings::Shardings(const Json& file)
{
    if (!file.is_object())
        return;
    for (const auto& member : file.items()) {
        Json sharding;
        ignoreDamage([&] { sharding = parseJson(*textInMemory(textIn(member.value()))); });
        // The first versions wrote an array's name as it is.
        const std::string decoded = fromBase64(member.key());
        const bool isEncoded = !decoded.empty() && member.key().size() % 4 == 0 && decoded == printable(decoded);
        const Json& partition = memberOf(sharding, "partition_spec");
        m_byArray[isEncoded ? decoded : member.key()] = {deviceNamed(textIn(memberOf(sharding, "device_str"))),
                                                         meshText(sharding),
                                                         partition.is_array() ? partitionText(partition, "P(") : ""};
    }
}

Placement Shardings::placementOf(const std::string& array) const
{
    const auto entry = m_byArray.find(array);
    return entry == m_byArray.end() ? Placement::cpu() : entry->second.device;
}

void Shardings::describeMeshes(CheckpointBuilder& builder, NodeId parent) const
{
    constexpr std::size_t mostProperties = 16;
    std::optional<NodeId> group;
    for (const auto& [array, sharding] : m_byArray) {
        if (sharding.partition.empty())
            continue;
        if (!group) {
            group = builder.addGroup(parent, Segment::key("_sharding"), GroupKind::Dictionary);
            builder.setRole(*group, NodeRole::Metadata);
        }
        const std::span<const Property> known = builder.draft().properties();
        if (known.size() < mostProperties && std::ranges::count(known, sharding.mesh, &Property::value) == 0)
            builder.addProperty("Mesh", sharding.mesh);
        builder.addValue(*group, Segment::key(array), Value::ofText(sharding.partition + " over " + sharding.mesh));
    }
}

} // namespace ckpt::layouts::orbax
