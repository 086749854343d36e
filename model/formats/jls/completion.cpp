#include "model/formats/contract/twins.h"
#include "model/formats/jls/jls_format.h"
#include "model/formats/jls/parser.h"
#include "model/formats/jls/tags.h"

namespace ckpt::jls {
namespace {

using namespace julia;

class Stream {
public:
    Stream(SharedBytes bytes, const std::stop_token& stop) : m_bytes(std::move(bytes)), m_lexed(lex(m_bytes, stop)) {}

    const std::vector<Token>& tokens() const { return m_lexed.tokens.list; }

    /// Without an array that a cut runs through.
    std::size_t wholeCount() const { return tokens().size() - (m_lexed.tokens.end > m_bytes->size() ? 1 : 0); }

    std::uint64_t startOf(std::size_t token) const
    {
        return token < tokens().size() ? tokens()[token].offset : m_lexed.tokens.end;
    }

    /// What two saves of one program share of a token: all but its numbers, its text and an array's elements.
    std::string formOf(std::size_t index) const
    {
        const Token& token = tokens()[index];
        const Object* object = token.object;
        const auto tag = load<Tag>(m_bytes->read({token.offset, 1}));
        const bool isReference = tag >= Tag::Backref && tag <= Tag::ShortBackref;
        if (object->kind == Kind::String || object->kind == Kind::Bits ||
            (object->kind == Kind::Buffer && !isReference))
            return std::to_string(token.slotCount) + " " + (object->type ? object->type->text : "");
        return slice(m_bytes, {token.offset, startOf(index + 1) - token.offset})->readText();
    }

private:
    SharedBytes m_bytes;
    Lexed m_lexed;
};

} // namespace

WritePlan complete(const Twins& twins)
{
    const Stream cut(twins.cutBytes, twins.stop);
    const Stream twin(twins.twinBytes(), twins.stop);
    for (std::size_t i = 0; i < cut.wholeCount(); ++i) {
        throwIfCancelled(twins.stop);
        if (i >= twin.wholeCount() || cut.formOf(i) != twin.formOf(i))
            twins.refuse("its values do not come in the same order and types as the source's");
    }
    const SharedBytes start = slice(twins.cutBytes, {0, cut.startOf(cut.wholeCount())});
    const std::uint64_t seam = twin.startOf(cut.wholeCount());
    const SharedBytes rest = slice(twins.twinBytes(), {seam, twins.twinBytes()->size() - seam});
    const auto write = [start, rest](ByteSink& sink) {
        sink.copy(*start);
        sink.copy(*rest);
    };
    return {.files = {{.write = write}}, .size = start->size() + rest->size()};
}

} // namespace ckpt::jls
