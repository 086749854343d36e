#pragma once

#include "model/codecs/pickle/graph.h"
#include "model/codecs/pickle/transcoding.h"
#include "model/io/cursor.h"

namespace ckpt::pickle {

/// Steps over a line and its break, and says where its text is. In protocol 0 a whole array is one line.
ByteRange skipLine(Cursor& cursor);

/// Reads what follows an opcode: numbers, lines of text and literals. Long literals are stepped over.
class Operands {
public:
    Operands(Graph& graph, SharedBytes source, std::uint64_t offset, std::stop_token stop);

    std::uint64_t position() const { return m_cursor.position(); }
    void seek(std::uint64_t position) { m_cursor.seek(position); }
    std::uint64_t sourceSize() const { return m_source->size(); }

    /// How long the lengths read so far say that the source is.
    std::uint64_t promisedEnd() const { return m_promisedEnd; }

    /// Notes that `size` more bytes should follow.
    void promise(std::uint64_t size);

    template <typename Number>
    Number read()
    {
        return m_cursor.read<Number>();
    }

    /// These come after a length of the type `Length`.
    template <typename Length>
    Object& readLiteral(Kind kind)
    {
        return literalOfSize(kind, read<Length>());
    }
    template <typename Length>
    Object& readLong()
    {
        return longOfSize(read<Length>());
    }

    /// What follows the BUILD of a joblib array.
    Object& readInlineBytes(std::uint64_t size, bool isPadded);

    /// After an EMPTY_LIST. Null, with nothing read, unless it starts a long list of numbers.
    SharedNumberList readNumberList();

    /// These are lines of text, as in protocol 0.
    std::uint64_t readIndex();
    Object& readDecimal();
    Object& readFloat();
    Object& readQuoted();
    Object& readUnicode();
    Object& readPlainText();
    Object& readGlobal();

private:
    Object& literalOfSize(Kind kind, std::uint64_t size);
    Object& longOfSize(std::uint64_t size);
    Object& unescape(Kind kind, Transcoding escapes, ByteRange range);

    Graph& m_graph;
    SharedBytes m_source;
    Cursor m_cursor;
    std::stop_token m_stop;
    std::uint64_t m_promisedEnd = 0;
};

} // namespace ckpt::pickle
