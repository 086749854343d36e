#include "model/formats/sharded/index.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace ckpt::sharded {
namespace {

using Json = nlohmann::json;

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

/// Events rather than a tree, whose size and depth the file would choose.
class IndexParser final : public Json::json_sax_t {
public:
    IndexParser(Index& index, const std::stop_token& stop) : m_index(index), m_stop(stop) {}

    bool hasWeightMap() const { return m_hasWeightMap; }
    std::size_t failedAt() const { return m_failedAt; }

    bool key(std::string& text) override
    {
        throwIfCancelled(m_stop);
        (m_depth == 1 ? m_section : m_key) = std::move(text);
        return true;
    }

    bool string(std::string& text) override
    {
        if (m_depth != 2 || m_section != "weight_map")
            return add(Value::ofText(std::move(text)));
        m_index.shardOf[m_key] = std::move(text);
        limits::nodes.enforce(m_index.shardOf.size());
        return true;
    }

    bool null() override { return add(Value::none()); }
    bool boolean(bool truth) override { return add(Value::ofBool(truth)); }
    bool number_integer(std::int64_t number) override { return add(Value::ofInteger(number)); }
    bool number_unsigned(std::uint64_t number) override
    {
        const DType dtype = std::in_range<std::int64_t>(number) ? DType::Int64 : DType::UInt64;
        return add(Value::ofInteger(static_cast<std::int64_t>(number), dtype));
    }
    bool number_float(double number, const std::string& /*text*/) override { return add(Value::ofReal(number)); }
    bool binary(Json::binary_t& /*bytes*/) override { return false; }

    bool start_object(std::size_t /*size*/) override
    {
        m_hasWeightMap |= m_depth == 1 && m_section == "weight_map";
        limits::nesting.enforce(++m_depth);
        return m_depth <= 2 || m_section != "weight_map";
    }

    bool start_array(std::size_t /*size*/) override
    {
        m_depth += 2; // Nothing in an array is a member of a section.
        limits::nesting.enforce(m_depth);
        return m_section != "weight_map";
    }

    bool end_object() override { return ascend(1); }
    bool end_array() override { return ascend(2); }

    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override
    {
        m_failedAt = position;
        return false;
    }

private:
    bool ascend(std::size_t levels)
    {
        m_depth -= levels;
        return true;
    }

    bool add(Value value)
    {
        if (m_depth == 2 && m_section == "metadata")
            m_index.metadata.emplace_back(m_key, std::move(value));
        limits::nodes.enforce(m_index.metadata.size());
        return m_section != "weight_map";
    }

    Index& m_index;
    const std::stop_token& m_stop;
    std::size_t m_depth = 0;
    std::string m_section;
    std::string m_key;
    bool m_hasWeightMap = false;
    std::size_t m_failedAt = 0;
};

bool staysInFolder(const std::string& name)
{
    return !name.empty() && !name.starts_with('/') && name.find('\0') == std::string::npos &&
           ("/" + name + "/").find("/../") == std::string::npos;
}

} // namespace

Index Index::read(const ByteSource& file, const std::stop_token& stop)
{
    limits::headerBytes.enforce(file.size());
    const std::string text = file.readText(); // The parser skips a byte-order mark.

    Index index;
    IndexParser parser(index, stop);
    if (Json::sax_parse(text, &parser) && parser.hasWeightMap())
        return index;
    const std::string advice = " The shards can still be opened one by one.";
    if (parser.failedAt() > text.size())
        throw Error(ErrorKind::Truncated,
                    "The index was cut short: it ends after " + counted(text.size(), "byte") + "." + advice);
    if (parser.failedAt() == 0)
        throw Error(ErrorKind::Malformed, "The index has no \"weight_map\" from tensor names to file names." + advice);
    const auto line = 1 + std::ranges::count(text.substr(0, parser.failedAt() - 1), '\n');
    throw Error(ErrorKind::Malformed, "The index is not valid JSON at line " + std::to_string(line) + "." + advice);
}

std::string Index::rewritten(const ByteSource& file, const std::map<std::string, std::string>& shardOf,
                             const std::map<std::string, std::uint64_t>& totals)
{
    Json json = Json::parse(file.readText(), nullptr, false);
    if (!json.is_object())
        throw Error(ErrorKind::ChangedOnDisk, "The index changed on disk while it was open.");
    json["weight_map"] = shardOf;
    Json& metadata = *json.emplace("metadata", Json::object()).first; // Transformers needs it, if only empty.
    for (const auto& [name, total] : totals) {
        if (metadata.contains(name))
            metadata[name] = total;
    }
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::vector<std::pair<std::string, std::vector<std::string>>> Index::tensorsByShard() const
{
    std::map<std::string, std::vector<std::string>> byName;
    for (const auto& [tensor, shard] : shardOf)
        byName[shard].push_back(tensor);
    std::vector<std::pair<std::string, std::vector<std::string>>> shards(byName.begin(), byName.end());
    std::ranges::stable_sort(shards, naturalLess, [](const auto& shard) -> std::string_view { return shard.first; });
    return shards;
}

Shard Shard::open(const std::string& indexPath, const std::string& name, const std::stop_token& stop,
                  const Formats& formats)
{
    const auto failure = [&](FindingCode code, const std::string& what, std::string remedy = {}) {
        return Shard{.failure = Finding{code, "The shard " + printable(name) + " " + what, std::move(remedy)}};
    };
    if (!staysInFolder(name))
        return failure(FindingCode::Malformed, "would lie outside the folder of the index, and was not opened.",
                       "Do not trust this index. If it is your own, move the shard beside it and correct the name.");
    const std::string path = joinPath(folderOf(indexPath), name);
    if (isMissing(path))
        return failure(FindingCode::MissingShard, "is missing.");
    if (const std::optional<FileStamp> stamp = stampOf(path); stamp && stamp->kind != EntryKind::File)
        return failure(FindingCode::MissingShard, "is not a regular file.");
    try {
        if (recognises(Input(std::make_shared<const File>(path), path)))
            return failure(FindingCode::Malformed, "is itself an index.");
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::System)
            throw;
        return {.failure = Finding::from(error)}; // A shard that we may not read is not therefore damaged.
    }
    return {formats.open(path, stop)};
}

bool recognises(const Input& input)
{
    std::string_view head = input.head();
    if (head.starts_with(byteOrderMark))
        head.remove_prefix(byteOrderMark.size());
    const std::size_t start = head.find_first_not_of(" \t\r\n");
    if (start == std::string_view::npos || head[start] != '{' || head.find('\0') != std::string_view::npos)
        return false;

    // The metadata comes first, and can be long or all that a cut has left.

    const bool isNamedSo =
        input.path.ends_with(".index.json") && !contains(head, "\"error\"") && !contains(head, "\"message\"");
    return contains(head, "\"weight_map\"") || (contains(head, "\"metadata\"") && contains(head, "\"total_size\"")) ||
           isNamedSo;
}

std::optional<std::string> chooseIndex(std::span<const std::string> names)
{
    std::vector<std::string> indexes;
    for (const std::string& name : names) {
        if (name.find(".index.") != std::string::npos && name.ends_with(".json") && !name.starts_with('.'))
            indexes.push_back(name);
    }
    for (const char* usual : {"model.safetensors.index.json", "pytorch_model.bin.index.json",
                              "diffusion_pytorch_model.safetensors.index.json"}) {
        if (std::ranges::count(indexes, usual) > 0)
            return usual;
    }
    if (indexes.size() <= 1)
        return indexes.empty() ? std::nullopt : std::optional(indexes.front());
    std::ranges::sort(indexes, naturalLess);
    throw Error(ErrorKind::Refused,
                "The folder holds several sharded checkpoints. Open one of " + printable(listInWords(indexes)) + ".");
}

} // namespace ckpt::sharded
