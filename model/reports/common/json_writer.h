#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ckpt {

/// The version of every report's keys. Keys may be added under it, never changed.
constexpr int reportSchema = 1;

/// Writes JSON on one line as it goes: a document tree of 100,000 tensors would cost more than the tensors do.
/// The text is always valid. Bytes that are not UTF-8 are replaced, and NaN and Inf become null.
class JsonWriter {
public:
    JsonWriter& beginObject() { return open('{'); }
    JsonWriter& endObject() { return close('}'); }
    JsonWriter& beginArray() { return open('['); }
    JsonWriter& endArray() { return close(']'); }

    JsonWriter& key(std::string_view name);

    JsonWriter& null() { return literal("null"); }
    JsonWriter& value(std::string_view text);
    JsonWriter& value(double number);

    template <std::integral Integer>
    JsonWriter& value(Integer number)
    {
        if constexpr (std::same_as<Integer, bool>)
            return literal(number ? "true" : "false");
        else
            return literal(std::to_string(number));
    }

    template <typename Scalar>
    JsonWriter& field(std::string_view name, const Scalar& scalar)
    {
        return key(name).value(scalar);
    }

    template <typename Items, typename Projection = std::identity>
    JsonWriter& arrayField(std::string_view name, const Items& items, Projection projection = {})
    {
        key(name).beginArray();
        for (const auto& item : items)
            value(std::invoke(projection, item));
        return endArray();
    }

    std::string take() { return std::move(m_text); }

private:
    JsonWriter& open(char bracket);
    JsonWriter& close(char bracket);
    JsonWriter& literal(std::string_view text);

    std::string m_text;
    bool m_needsComma = false;
};

} // namespace ckpt
