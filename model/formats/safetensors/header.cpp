#include "model/formats/safetensors/header.h"

#include "model/core/json_members.h"
#include "model/core/limits.h"

#include <nlohmann/json.hpp>

namespace ckpt::safetensors {
namespace {

using Json = nlohmann::json;

/// Events rather than a tree: a tree would merge duplicate names, and would give nothing for a cut header.
class HeaderParser final : public Json::json_sax_t {
public:
    explicit HeaderParser(Header& header) : m_header(header) {}

    bool key(std::string& text) override
    {
        if (m_depth == 1)
            m_entry = {.name = std::move(text)};
        else if (m_depth == 2)
            m_field = std::move(text);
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
        if (m_depth < 2)
            return false;
        if (m_depth == 2 && m_field == "shape")
            m_numbers = &m_entry.shape.emplace();
        else if (m_depth == 2 && m_field == "data_offsets")
            m_numbers = &m_entry.offsets;
        return descend();
    }

    bool end_array() override
    {
        m_numbers = nullptr;
        --m_depth;
        return true;
    }

    bool start_object(std::size_t /*size*/) override { return descend(); }

    bool end_object() override
    {
        if (--m_depth == 1 && !inMetadata())
            m_header.entries.push_back(std::move(m_entry));
        return withinLimit();
    }

    bool null() override { return unexpected(); }
    bool boolean(bool /*value*/) override { return unexpected(); }
    bool number_integer(std::int64_t /*value*/) override { return unexpected(); }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return unexpected(); }
    bool binary(Json::binary_t& /*value*/) override { return unexpected(); }

    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override
    {
        m_header.damagedAt = position;
        return false;
    }

private:
    bool inMetadata() const { return m_entry.name == metadataKey; }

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

    /// Fields that we do not know may hold anything, and MLX writes null for the metadata.
    bool unexpected()
    {
        if (m_numbers)
            m_entry.isValid = false;
        return m_depth > 1 || inMetadata();
    }

    Header& m_header;
    Header::Entry m_entry;
    std::string m_field;
    std::vector<std::uint64_t>* m_numbers = nullptr;
    std::size_t m_depth = 0;
};

std::string compact(const Json& json)
{
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace

Header Header::parse(std::string_view json)
{
    limitJsonMembers(json, 1);
    Header header;
    HeaderParser parser(header);
    if (!Json::sax_parse(json, &parser) && !header.damagedAt)
        header.damagedAt = 0;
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
