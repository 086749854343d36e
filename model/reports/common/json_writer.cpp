#include "model/reports/common/json_writer.h"

#include "model/core/text.h"

#include <fmt/core.h>

#include <cmath>

namespace ckpt {

JsonWriter& JsonWriter::literal(std::string_view text)
{
    m_text.append(m_needsComma ? ", " : "").append(text);
    m_needsComma = true;
    return *this;
}

JsonWriter& JsonWriter::open(char bracket)
{
    literal({&bracket, 1});
    m_needsComma = false;
    return *this;
}

JsonWriter& JsonWriter::close(char bracket)
{
    m_text += bracket;
    m_needsComma = true;
    return *this;
}

JsonWriter& JsonWriter::key(std::string_view name)
{
    value(name);
    m_text += ": ";
    m_needsComma = false;
    return *this;
}

JsonWriter& JsonWriter::value(std::string_view text)
{
    literal("\"");
    const std::string valid = validUtf8(text);
    for (std::size_t i = 0; i < valid.size(); ++i) {
        const auto byte = static_cast<unsigned char>(valid[i]);
        // JSON allows DEL and U+0080 to U+009F as they are, but a terminal would obey them.
        if (byte == 0xC2 && static_cast<unsigned char>(valid[i + 1]) < 0xA0)
            m_text += fmt::format("\\u{:04x}", static_cast<unsigned char>(valid[++i]));
        else if (byte == '\n')
            m_text += "\\n";
        else if (byte < 0x20 || byte == 0x7F)
            m_text += fmt::format("\\u{:04x}", byte);
        else if (byte == '"' || byte == '\\')
            m_text += {'\\', valid[i]};
        else
            m_text += valid[i];
    }
    m_text += '"';
    return *this;
}

JsonWriter& JsonWriter::value(double number)
{
    return std::isfinite(number) ? literal(fmt::format("{}", number)) : null();
}

} // namespace ckpt
