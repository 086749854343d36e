#include "model/layouts/assembly/json_file.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>
#include <utility>

namespace ckpt::layouts {
namespace {

constexpr std::array nonFiniteWords = {"NaN", "Infinity", "-Infinity"};

/// A diverged run logs its loss as NaN, which is not JSON.
std::string withNonFiniteQuoted(std::string_view text)
{
    std::string quoted;
    bool isInString = false;
    while (!text.empty()) {
        std::size_t length = isInString && text.front() == '\\' ? 2 : 1;
        std::string_view quote;
        for (const std::string_view word : nonFiniteWords) {
            if (!isInString && text.starts_with(word)) {
                length = word.size();
                quote = "\"";
            }
        }
        isInString = isInString != (text.front() == '"');
        quoted.append(quote).append(text.substr(0, length)).append(quote);
        text.remove_prefix(std::min(length, text.size()));
    }
    return quoted;
}

/// Empty for an object, and for a list that holds one.
std::optional<Value> plainValueOf(const Json& json)
{
    if (json.is_boolean())
        return Value::ofBool(json.get<bool>());
    if (json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>()))
        return Value::ofInteger(json.get<std::int64_t>(), DType::UInt64);
    if (json.is_number())
        return json.is_number_float() ? Value::ofReal(json.get<double>()) : Value::ofInteger(json.get<std::int64_t>());
    if (json.is_string())
        return Value::ofText(json.get<std::string>());
    if (!json.is_array())
        return json.is_null() ? std::optional(Value::none()) : std::nullopt;
    std::vector<Value> items;
    for (const Json& item : json) {
        std::optional<Value> value = plainValueOf(item);
        if (!value)
            return std::nullopt;
        items.push_back(std::move(*value));
    }
    return Value::ofList(std::move(items));
}

} // namespace

Json parseJson(const ByteSource& file)
{
    limits::headerBytes.enforce(file.size());
    const std::string text = withNonFiniteQuoted(file.readText());
    Budget objects(limits::objects);
    try {
        // With a callback, the parser searches a container each time an object in it ends. So the pass that holds the
        // text to the limits keeps nothing.
        std::ignore = Json::parse(text, [&](int depth, Json::parse_event_t event, Json& /*parsed*/) {
            limits::nesting.enforce(depth);
            objects.spend(1);
            return event == Json::parse_event_t::object_start || event == Json::parse_event_t::array_start;
        });
        return Json::parse(text);
    } catch (const Json::parse_error& error) {
        if (text.empty())
            throw Error(ErrorKind::Truncated, "The file is empty.");
        if (error.byte > text.size())
            throw Error(ErrorKind::Truncated,
                        "The file was cut short: it ends after " + counted(file.size(), "byte") + ".");
        const auto line = 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n');
        throw Error(ErrorKind::Malformed, "It is not valid JSON at line " + std::to_string(line) + ".");
    } catch (const Json::out_of_range&) {
        throw Error(ErrorKind::Malformed, "It has a number that is too large to be real.");
    }
}

std::string pythonTextOf(const Json& json)
{
    std::string text = json.dump(2) + "\n";
    for (const std::string word : nonFiniteWords) {
        // Only a value has a space before it, and the end of its line or a comma after it.
        for (const char after : {',', '\n'}) {
            const std::string quoted = " \"" + word + '"' + after;
            for (std::size_t at = 0; (at = text.find(quoted, at)) != std::string::npos;)
                text.replace(at + 1, word.size() + 2, word);
        }
    }
    return text;
}

Json peekJson(const std::string& path)
try {
    return parseJson(File(path));
} catch (const Error&) {
    return {};
}

const Json& memberOf(const Json& object, const std::string& key)
{
    static const Json nothing;
    const auto member = object.find(key);
    return member == object.end() ? nothing : *member;
}

std::string textIn(const Json& json)
{
    return json.is_string() ? json.get<std::string>() : std::string();
}

std::optional<std::uint64_t> countIn(const Json& json)
{
    return json.is_number_unsigned() ? std::optional(json.get<std::uint64_t>()) : std::nullopt;
}

NodeId addJson(CheckpointBuilder& builder, NodeId parent, Segment name, const Json& json, NodeRole role)
{
    std::optional<Value> value = plainValueOf(json);
    const NodeId node =
        value ? builder.addValue(parent, std::move(name), std::move(*value))
              : builder.addGroup(parent, std::move(name), json.is_array() ? GroupKind::List : GroupKind::Dictionary);
    if (role != NodeRole::Content)
        builder.setRole(node, role);
    if (value)
        return node;
    for (const auto& member : json.items())
        addJson(builder, node, {json.is_array() ? Segment::Kind::Index : Segment::Kind::Key, member.key()},
                member.value());
    return node;
}

} // namespace ckpt::layouts
