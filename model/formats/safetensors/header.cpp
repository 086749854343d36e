#include "model/formats/safetensors/header.h"

#include "model/core/limits.h"
#include "model/io/error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace ckpt::safetensors {
namespace {

using Json = nlohmann::json;
using namespace std::string_view_literals;

constexpr std::string_view notText = "has something else than text in __metadata__";

/// Events rather than a tree: a tree would merge duplicate names, and would give nothing for a cut header.
class HeaderParser final : public Json::json_sax_t {
public:
    HeaderParser(Header& header, const std::stop_token& stop) : m_header(header), m_stop(stop) {}

    bool isComplete() const { return m_isComplete; }

    bool key(std::string& text) override
    {
        throwIfCancelled(m_stop);
        if (m_depth == 1) {
            m_entry = {.name = std::move(text)};
            m_fields.clear();
            if (inMetadata() && std::exchange(m_hadMetadata, true))
                m_header.flaws.insert("has __metadata__ twice");
        } else if (m_depth == 2) {
            m_field = std::move(text);
            if (inTensorField() && std::ranges::count(m_fields, m_field) > 0)
                m_entry.isValid = false;
            else if (inTensorField())
                m_fields.push_back(m_field);
        }
        return true;
    }

    bool string(std::string& text) override
    {
        if (m_depth == 2 && inMetadata())
            m_header.metadata.push_back({m_field, std::move(text)});
        else if (m_depth == 2 && m_field == "dtype")
            m_entry.dtype = std::move(text);
        else
            return unexpected();
        return withinLimit();
    }

    bool number_unsigned(std::uint64_t number) override
    {
        if (m_depth != 3 || !m_numbers)
            return unexpected();
        m_numbers->push_back(number);
        limits::rank.enforce(m_numbers->size());
        return true;
    }

    bool start_array(std::size_t /*size*/) override
    {
        if (m_depth == 2 && inTensorField() && m_field != "dtype")
            m_numbers = m_field == "shape" ? &m_entry.shape.emplace() : &m_entry.offsets;
        else if (!unexpected())
            return false;
        if (m_numbers)
            m_numbers->reserve(2);
        return descend();
    }

    bool end_array() override
    {
        m_numbers = nullptr;
        --m_depth;
        return true;
    }

    bool start_object(std::size_t /*size*/) override { return (m_depth < 2 || unexpected()) && descend(); }

    bool end_object() override
    {
        if (--m_depth == 1 && !inMetadata())
            m_header.entries.push_back(std::move(m_entry));
        m_isComplete = m_depth == 0;
        return withinLimit();
    }

    /// MLX writes null for the metadata.
    bool null() override { return (m_depth == 1 && inMetadata()) || unexpected(); }
    bool boolean(bool /*value*/) override { return unexpected(); }
    bool number_integer(std::int64_t /*value*/) override { return unexpected(); }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return unexpected(); }
    bool binary(Json::binary_t& /*value*/) override { return unexpected(); }

    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override
    {
        if (m_isComplete)
            m_header.hasBadPadding = true;
        else
            m_header.damagedAt = position;
        return false;
    }

private:
    bool inMetadata() const { return m_entry.name == metadataKey; }

    bool inTensorField() const
    {
        return !inMetadata() && (m_field == "dtype"sv || m_field == "shape"sv || m_field == "data_offsets"sv);
    }

    bool withinLimit() const
    {
        limits::nodes.enforce(m_header.entries.size() + m_header.metadata.size());
        return true;
    }

    bool descend()
    {
        limits::nesting.enforce(++m_depth);
        return true;
    }

    /// A tensor's fields that we do not know may hold anything.
    bool unexpected()
    {
        if (inMetadata())
            m_header.flaws.insert(notText);
        else if (m_depth == 1)
            m_header.entries.push_back({.name = m_entry.name, .isValid = false});
        else if (inTensorField())
            m_entry.isValid = false;
        return m_depth > 0 && withinLimit();
    }

    Header& m_header;
    const std::stop_token& m_stop;
    Header::Entry m_entry;
    std::string m_field;
    std::vector<std::string> m_fields;
    std::vector<std::uint64_t>* m_numbers = nullptr;
    std::size_t m_depth = 0;
    bool m_hadMetadata = false;
    bool m_isComplete = false;
};

std::string compact(const Json& json)
{
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Whatever another writer put there is kept, as its JSON.
std::vector<Property> metadataAsText(std::string_view json)
{
    const auto isWanted = [](int depth, Json::parse_event_t event, const Json& parsed) {
        return depth != 1 || event != Json::parse_event_t::key || parsed == metadataKey;
    };
    const Json root = Json::parse(json.substr(0, json.rfind('}') + 1), isWanted, false);
    std::vector<Property> metadata;
    if (root.contains(metadataKey)) {
        for (const auto& [name, value] : root[metadataKey].items())
            metadata.push_back({name, value.is_string() ? value.get<std::string>() : compact(value)});
    }
    return metadata;
}

} // namespace

Header Header::parse(std::string_view json, const std::stop_token& stop)
{
    Header header;
    HeaderParser parser(header, stop);
    if (!Json::sax_parse(json, &parser) && !header.damagedAt && !parser.isComplete())
        header.damagedAt = 0;
    if (parser.isComplete() && json.find('\0') != std::string_view::npos) // The parser takes a NUL for the end.
        header.hasBadPadding = true;
    if (json.starts_with("\xEF\xBB\xBF"))
        header.flaws.insert("starts with a byte order mark");
    if (parser.isComplete() && header.flaws.contains(notText))
        header.metadata = metadataAsText(json);
    if (json.size() > largestHeader)
        header.flaws.insert("is over 100 MB long");
    return header;
}

std::string Header::toJson() const
{
    std::string text = "{";
    const auto add = [&](std::string_view name, const Json& value) {
        text.append(text.size() > 1 ? "," : "").append(compact(name)).append(":").append(compact(value));
    };
    Json properties;
    for (const Property& property : metadata)
        properties[property.name] = property.value;
    if (!metadata.empty())
        add(metadataKey, properties);
    for (const Entry& entry : entries)
        add(entry.name, {{"dtype", entry.dtype}, {"shape", *entry.shape}, {"data_offsets", entry.offsets}});
    text += '}';
    text.append((8 - text.size() % 8) % 8, ' ');
    return text;
}

} // namespace ckpt::safetensors
