#include "model/formats/torch_bundle/json_objects.h"

#include "model/core/name_table.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace ckpt::pytorch {
namespace {

using Json = nlohmann::json;

/// The parser knows no NaN or Infinity. Each becomes a number that Python never writes, and is told by its spelling.
constexpr auto nonFiniteSpellings = nameTable<std::string_view>({{"NaN", "0E-00"}, {"Infinity", "1E-00"}});

std::string withFiniteSpellings(std::string_view text)
{
    std::string result;
    while (!text.empty()) {
        const std::string_view word = text.substr(0, text.front() == 'N' ? 3 : 8);
        if (const std::optional<std::string_view> number = nonFiniteSpellings.meaningOf(word)) {
            result += *number;
            text.remove_prefix(word.size());
            continue;
        }
        const std::size_t length = text.front() == '"' ? lengthOfQuoted(text) : text.find_first_of("\"NI", 1);
        result += text.substr(0, length);
        text.remove_prefix(std::min(length, text.size()));
    }
    return result;
}

class JsonObjects final : public Json::json_sax_t {
public:
    explicit JsonObjects(Graph& graph) : m_graph(graph) {}

    Object& root() const { return *m_root; }

    bool null() override { return add(m_graph.none()); }
    bool boolean(bool truth) override { return add(m_graph.boolean(truth)); }
    bool number_integer(std::int64_t number) override { return add(m_graph.integer(number)); }
    bool string(std::string& text) override { return add(m_graph.text(text)); }
    bool binary(Json::binary_t& /*bytes*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(Kind::Dict); }
    bool start_array(std::size_t /*size*/) override { return open(Kind::List); }
    bool end_object() override { return end_array(); }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& /*error*/) override
    {
        return false;
    }

    bool number_unsigned(std::uint64_t number) override
    {
        return add(std::in_range<std::int64_t>(number) ? m_graph.integer(static_cast<std::int64_t>(number))
                                                       : m_graph.literal(Kind::DecimalDigits, std::to_string(number)));
    }

    bool number_float(double number, const std::string& text) override
    {
        if (text.find_first_not_of("-0123456789") == std::string::npos)
            return add(m_graph.literal(Kind::DecimalDigits, text));
        const bool isNonFinite = !nonFiniteSpellings.nameOf(text.substr(text.starts_with('-') ? 1 : 0)).empty();
        return add(m_graph.real(isNonFinite ? number * HUGE_VAL : number));
    }

    bool key(std::string& text) override
    {
        m_key = &m_graph.text(text);
        return true;
    }

    bool end_array() override
    {
        m_open.pop_back();
        return true;
    }

private:
    bool add(Object& value)
    {
        if (m_open.empty())
            m_root = &value;
        else if (m_open.back()->is(Kind::Dict))
            m_graph.insert(*m_open.back(), *m_key, value);
        else
            m_graph.append(*m_open.back(), value);
        return true;
    }

    bool open(Kind kind)
    {
        Object& container = m_graph.collection(kind);
        add(container);
        m_open.push_back(&container);
        limits::nesting.enforce(m_open.size());
        return true;
    }

    Graph& m_graph;
    Object* m_root = &Object::missing();
    Object* m_key = nullptr;
    std::vector<Object*> m_open;
};

std::string jsonOfReal(double number)
{
    if (std::isinf(number))
        return number < 0 ? "-Infinity" : "Infinity";
    return std::isnan(number) ? "NaN" : Json(number).dump();
}

} // namespace

Object& parseJson(Graph& graph, std::string_view text)
{
    JsonObjects objects(graph);
    if (!Json::sax_parse(withFiniteSpellings(text), &objects))
        throw Error(ErrorKind::Malformed, "It is not valid JSON.");
    return objects.root();
}

std::string jsonOf(const Object& object)
{
    std::vector<std::string> parts;
    parts.reserve(object.items().size() + object.entries().size());
    for (const Object* item : object.items())
        parts.push_back(jsonOf(*item));
    for (const Object::Entry& entry : object.entries())
        parts.push_back(jsonOf(*entry.key) + ": " + jsonOf(*entry.value));

    switch (object.kind()) {
    case Kind::Bool: return object.integer() == 0 ? "false" : "true";
    case Kind::Integer: return std::to_string(*object.integer());
    case Kind::BigInteger: return std::to_string(load<std::uint64_t>(asBytes(object.text())));
    case Kind::DecimalDigits: return object.bytes()->readText();
    case Kind::Real: return jsonOfReal(*object.real());
    case Kind::Text: return Json(textIn(object)).dump(-1, ' ', true, Json::error_handler_t::replace);
    case Kind::Tuple:
    case Kind::List: return "[" + join(parts, ", ") + "]";
    case Kind::Dict: return "{" + join(parts, ", ") + "}";
    default: return "null";
    }
}

std::string textIn(const Object& object)
{
    return object.isString() ? object.bytes()->readText() : std::string();
}

void setEntry(Graph& graph, Object& dictionary, std::string_view key, Object& value)
{
    if (Object::Entry* entry = dictionary.find(key))
        entry->value = &value;
    else
        graph.insert(dictionary, graph.word(key), value);
}

std::size_t lengthOfQuoted(std::string_view text)
{
    std::size_t end = 1;
    while (end < text.size() && text[end] != '"')
        end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
}

} // namespace ckpt::pytorch
