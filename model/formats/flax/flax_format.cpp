#include "model/formats/flax/flax_format.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/flax/leaves.h"
#include "model/io/error.h"

namespace ckpt::flax {
namespace {

/// MessagePack has no signature, and nearly any bytes are valid. This walks a file's head for what sets Flax's apart.
class Sniffer {
public:
    explicit Sniffer(const Input& input) : m_cursor(asBytes(input.head())), m_fileSize(input.bytes->size()) {}

    bool isFlax()
    try {
        return findsArray() || (m_hasWordForKey && m_cursor.position() == m_fileSize);
    } catch (const Error& error) {
        return error.kind() == ErrorKind::Truncated && m_hasWordForKey;
    }

private:
    bool findsArray()
    {
        const NestingGuard guard(m_depth);
        const Token token = readToken(m_cursor);
        if (token.isExtension(Extension::Array)) {
            const std::string dtype = readArrayHeader(m_cursor).dtypeName;
            return dtype == printable(dtype);
        }
        if (token.kind == Token::Kind::Text)
            return isPlaceholder(m_cursor.readText(token.length));
        if (token.kind != Token::Kind::Map && token.kind != Token::Kind::List) {
            m_cursor.skip(token.length);
            return false;
        }
        for (std::uint32_t i = 0; i < token.length; ++i) {
            if (token.kind == Token::Kind::Map)
                checkKey();
            if (findsArray())
                return true;
        }
        return false;
    }

    void checkKey()
    {
        const Token key = readToken(m_cursor);
        if (key.kind == Token::Kind::Scalar && key.scalar.kind == Value::Kind::Integer)
            return;
        const std::string text = key.kind == Token::Kind::Text ? m_cursor.readText(key.length) : "\n";
        if (text != printable(text))
            throw Error(ErrorKind::Malformed, "A key is no name.");
        constexpr std::uint64_t longestHeaders = 8;
        if (m_depth == 1 && !text.empty() && m_cursor.position() <= text.size() + longestHeaders)
            m_hasWordForKey = true;
    }

    Cursor m_cursor;
    std::uint64_t m_fileSize;
    std::size_t m_depth = 0;
    bool m_hasWordForKey = false; ///< The file starts with a map, and that with a name.
};

} // namespace

bool recognises(const Input& input)
{
    return Sniffer(input).isFlax();
}

const Format& format()
{
    static const Format row = {.name = "Flax msgpack",
                               .extensions = {".msgpack", ".flax", ".mpack"},
                               .recognises = recognises,
                               .read = read,
                               .edit = copyIfUnchanged,
                               .namesLieAmongValues = true};
    return row;
}

} // namespace ckpt::flax
