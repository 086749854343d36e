#include "model/codecs/pickle/writer.h"

#include "model/codecs/pickle/array_wrapper.h"
#include "model/codecs/pickle/opcodes.h"
#include "model/core/limits.h"
#include "model/io/error.h"

#include <unordered_map>
#include <utility>

namespace ckpt::pickle {
namespace {

/// One level of the tree can be an object, its state and a dictionary in that.
constexpr Limit nesting = {"levels of nesting in a pickle", 5 * limits::nesting.most};

class Writer {
public:
    Writer(Splice& out, const PersistentIds& persistentIds, Memoizing memoizing = Memoizing::WhenMade)
        : m_out(out), m_persistentIds(persistentIds), m_memoizing(memoizing)
    {
    }

    void writeAll(const Pickle& pickle)
    {
        if (!pickle.sharesMemo)
            m_memo.clear();
        put<std::uint8_t>(Opcode::Proto, std::max(pickle.protocol, 2));
        writeEffects(pickle.effects);
        write(*pickle.root);
        put(Opcode::Stop);
    }

private:
    void put(Opcode opcode) { m_out.appendNumber<Opcode>(opcode); }

    template <typename Field, typename Number>
    void put(Opcode opcode, Number number)
    {
        put(opcode);
        m_out.appendNumber<Field>(static_cast<Field>(number));
    }

    void putMemoIndex(Opcode narrow, Opcode wide, std::size_t index)
    {
        if (std::in_range<std::uint8_t>(index))
            put<std::uint8_t>(narrow, index);
        else
            put<std::uint32_t>(wide, index);
    }

    bool fetch(const Object& object)
    {
        const auto known = object.isShared() ? m_memo.find(&object) : m_memo.end();
        if (known != m_memo.end())
            putMemoIndex(Opcode::BinGet, Opcode::LongBinGet, known->second);
        return known != m_memo.end();
    }

    void memoize(const Object& object)
    {
        if (object.isShared())
            putMemoIndex(Opcode::BinPut, Opcode::LongBinPut, m_memo.emplace(&object, m_memo.size()).first->second);
    }

    void write(Object& object)
    {
        if (fetch(object))
            return;
        nesting.enforce(++m_depth);
        create(object);
        if (object.isShared() && m_memo.contains(&object)) {
            // Its own arguments led back to it, so it was made and filled on the way.
            put(Opcode::Pop);
            fetch(object);
        } else {
            if (m_memoizing == Memoizing::WhenMade)
                memoize(object);
            if (object.item(0).is(Kind::InlineBytes))
                fillArrayWrapper(object);
            else if (object.contents())
                fill(object, *object.contents());
            if (m_memoizing == Memoizing::WhenFilled)
                memoize(object);
        }
        --m_depth;
    }

    void create(Object& object)
    {
        switch (object.kind()) {
        case Kind::Missing:
        case Kind::Unfinished:
        case Kind::None: put(Opcode::None); break;
        case Kind::Bool: put(object.integer() == 0 ? Opcode::NewFalse : Opcode::NewTrue); break;
        case Kind::Integer: writeInteger(*object.integer()); break;
        case Kind::Real:
            put<std::uint64_t>(Opcode::BinFloat, __builtin_bswap64(std::bit_cast<std::uint64_t>(*object.real())));
            break;
        case Kind::Text: writeLiteral(object, {}, Opcode::BinUnicode, Opcode::BinUnicode8); break;
        case Kind::OldString: writeLiteral(object, Opcode::ShortBinString, Opcode::BinString, {}); break;
        case Kind::InlineBytes:
        case Kind::ByteString: writeLiteral(object, Opcode::ShortBinBytes, Opcode::BinBytes, Opcode::BinBytes8); break;
        case Kind::ByteArray: writeLiteral(object, {}, {}, Opcode::ByteArray8); break;
        case Kind::BigInteger: writeLiteral(object, Opcode::Long1, Opcode::Long4, {}); break;
        case Kind::DecimalDigits:
            put(Opcode::Long);
            m_out.append(object.bytes());
            m_out.appendText("L\n");
            break;
        case Kind::Tuple: writeTuple(object.items()); break;
        case Kind::FrozenSet: writeMarked(object.items(), Opcode::FrozenSet); break;
        case Kind::List: put(Opcode::EmptyList); break;
        case Kind::NumberList:
            put(Opcode::EmptyList);
            object.numbers()->writeItems(m_out);
            break;
        case Kind::Set: put(Opcode::EmptySet); break;
        case Kind::Dict: put(Opcode::EmptyDict); break;
        case Kind::Global: writeGlobal(object); break;
        case Kind::Extension: put<std::int32_t>(Opcode::Ext4, *object.integer()); break;
        case Kind::Call: writeCall(object); break;
        case Kind::PersistentId:
            write(m_persistentIds ? m_persistentIds(object) : object.id());
            put(Opcode::BinPersId);
            break;
        case Kind::OutOfBandBuffer: put(Opcode::NextBuffer); break;
        }
    }

    void fill(const Object& object, const Object::Contents& contents)
    {
        for (std::size_t first = 0; first < contents.items.size(); first += batchSize) {
            const std::size_t count = std::min(batchSize, contents.items.size() - first);
            writeMarked(std::span(contents.items).subspan(first, count),
                        object.is(Kind::Set) ? Opcode::AddItems : Opcode::Appends);
        }
        for (std::size_t i = 0; i < contents.entries.size(); ++i) {
            if (i % batchSize == 0)
                put(Opcode::Mark);
            write(*contents.entries[i].key);
            write(*contents.entries[i].value);
            if ((i + 1) % batchSize == 0 || i + 1 == contents.entries.size())
                put(Opcode::SetItems);
        }
        for (Object* state : contents.states) {
            write(*state);
            put(Opcode::Build);
        }
        writeEffects(contents.effects);
    }

    /// Aligned as joblib does it, so that `mmap_mode` works.
    void fillArrayWrapper(const Object& wrapper)
    {
        write(wrapper.state());
        put(Opcode::Build);
        if (ArrayWrapper::of(wrapper)->isPadded()) {
            const std::size_t padding = ArrayWrapper::alignment - (m_out.size() + 1) % ArrayWrapper::alignment;
            m_out.appendText(static_cast<char>(padding) + std::string(padding, '\xFF'));
        }
        m_out.append(wrapper.item(0).bytes());
    }

    void writeEffects(Graph::Objects calls)
    {
        for (Object* call : calls) {
            write(*call);
            put(Opcode::Pop);
        }
    }

    void writeInteger(std::int64_t number)
    {
        if (std::in_range<std::uint8_t>(number)) {
            put<std::uint8_t>(Opcode::BinInt1, number);
        } else if (std::in_range<std::uint16_t>(number)) {
            put<std::uint16_t>(Opcode::BinInt2, number);
        } else if (std::in_range<std::int32_t>(number)) {
            put<std::int32_t>(Opcode::BinInt, number);
        } else {
            put<std::uint8_t>(Opcode::Long1, sizeof number);
            m_out.appendNumber<std::int64_t>(number);
        }
    }

    /// The opcodes are those with a length of 1, 4 and 8 bytes.
    void writeLiteral(const Object& literal, std::optional<Opcode> narrow, std::optional<Opcode> usual,
                      std::optional<Opcode> wide)
    {
        const std::uint64_t size = literal.byteCount();
        if (narrow && std::in_range<std::uint8_t>(size))
            put<std::uint8_t>(*narrow, size);
        else if (usual && std::in_range<std::uint32_t>(size))
            put<std::uint32_t>(*usual, size);
        else if (wide)
            put<std::uint64_t>(*wide, size);
        else
            throw Error(ErrorKind::Refused, "A Python 2 pickle cannot hold a value of 4 GiB or more.");

        if (size > Object::longestLoaded)
            m_out.append(literal.bytes());
        else
            m_out.appendText(literal.text());
    }

    void writeMarked(Graph::Objects items, Opcode closing)
    {
        put(Opcode::Mark);
        for (Object* item : items)
            write(*item);
        put(closing);
    }

    void writeTuple(Graph::Objects items)
    {
        constexpr std::array shortTuples = {Opcode::EmptyTuple, Opcode::Tuple1, Opcode::Tuple2, Opcode::Tuple3};
        if (items.size() >= shortTuples.size()) {
            writeMarked(items, Opcode::Tuple);
            return;
        }
        for (Object* item : items)
            write(*item);
        put(shortTuples.at(items.size()));
    }

    void writeGlobal(const Object& global)
    {
        // A line break in a name would let the rest of it pass for opcodes.
        if (global.text().find('\n') != std::string_view::npos)
            throw Error(ErrorKind::Refused, "The pickle names a class or function that cannot exist.");
        put(Opcode::Global);
        m_out.appendText(std::string(global.module()) + "\n" + std::string(global.name()) + "\n");
    }

    void writeCall(const Object& call)
    {
        if (call.callStyle() == CallStyle::OldInstance) {
            std::vector<Object*> parts = {&call.callee()};
            parts.insert(parts.end(), call.arguments().items().begin(), call.arguments().items().end());
            writeMarked(parts, Opcode::Obj);
            return;
        }
        write(call.callee());
        write(call.arguments());
        if (call.keywords().exists()) {
            write(call.keywords());
            put(Opcode::NewObjEx);
        } else {
            put(call.callStyle() == CallStyle::NewObject ? Opcode::NewObj : Opcode::Reduce);
        }
    }

    Splice& m_out;
    const PersistentIds& m_persistentIds;
    Memoizing m_memoizing;
    std::unordered_map<const Object*, std::size_t> m_memo;
    std::size_t m_depth = 0;
};

} // namespace

void write(Splice& out, const Pickle& pickle, const PersistentIds& persistentIds, Memoizing memoizing)
{
    Writer(out, persistentIds, memoizing).writeAll(pickle);
}

void writeAll(Splice& out, const std::deque<Pickle>& pickles)
{
    const PersistentIds asTheyAre;
    Writer writer(out, asTheyAre);
    for (const Pickle& pickle : pickles)
        writer.writeAll(pickle);
}

} // namespace ckpt::pickle
