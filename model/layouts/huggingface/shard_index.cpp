#include "model/layouts/huggingface/shard_index.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/io/error.h"
#include "model/layouts/assembly/json_file.h"

#include <algorithm>
#include <utility>

namespace ckpt::layouts {
namespace {

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

/// Events rather than a tree, whose size and depth the file would choose.
class IndexParser final : public Json::json_sax_t {
public:
    IndexParser(ShardIndex& index, const std::stop_token& stop) : m_index(index), m_stop(stop) {}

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

    ShardIndex& m_index;
    const std::stop_token& m_stop;
    std::size_t m_depth = 0;
    std::string m_section;
    std::string m_key;
    bool m_hasWeightMap = false;
    std::size_t m_failedAt = 0;
};

} // namespace

ShardIndex ShardIndex::read(const ByteSource& file, const std::stop_token& stop)
{
    limits::headerBytes.enforce(file.size());
    const std::string text = file.readText(); // The parser skips a byte-order mark.

    ShardIndex index;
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

std::string ShardIndex::rewritten(const ByteSource& file, const std::map<std::string, std::string>& shardOf,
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

std::vector<std::string> ShardIndex::shards() const
{
    std::set<std::string> distinct;
    for (const auto& [tensor, shard] : shardOf)
        distinct.insert(shard);
    std::vector<std::string> names(distinct.begin(), distinct.end());
    std::ranges::stable_sort(names, naturalLess);
    return names;
}

bool ShardIndex::recognises(const Input& input)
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

std::optional<ShardName> ShardName::parse(std::string_view fileName)
{
    const std::optional<NumberedName> count = NumberedName::behind(fileName, "-of");
    if (!count || !count->before.ends_with("-of-") || !count->after.starts_with('.'))
        return std::nullopt;
    const std::string_view front = fileName.substr(0, count->before.size() - 4);
    const std::size_t separator = front.find_last_not_of("0123456789");
    // Shards are numbered with leading zeros. Without them, "epoch-3-of-10.pt" is a checkpoint of its own.
    if (separator == std::string_view::npos || front.size() - separator <= 4)
        return std::nullopt;
    std::optional<NumberedName> name = NumberedName::behind(front, front.substr(0, separator + 1));
    if (!name)
        return std::nullopt;
    name->after = fileName.substr(front.size());

    // A variant is named before the shard's number, and after "index": model.safetensors.index.fp16.json.
    const std::string stem(front.substr(0, separator));
    const std::string variant =
        isAmong(extensionOf(stem), {".fp16", ".bf16", ".fp32", ".ema", ".non_ema"}) ? extensionOf(stem) : "";
    return ShardName{*name, count->number,
                     stem.substr(0, stem.size() - variant.size()) + count->after + ".index" + variant + ".json"};
}

} // namespace ckpt::layouts
