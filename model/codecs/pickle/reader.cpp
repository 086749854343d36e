#include "model/codecs/pickle/reader.h"

#include "model/codecs/pickle/opcodes.h"
#include "model/codecs/pickle/salvage.h"
#include "model/codecs/pickle/transcoding.h"
#include "model/core/text.h"
#include "model/io/cursor.h"
#include "model/io/error.h"

#include <algorithm>
#include <charconv>

namespace ckpt::pickle {
namespace {

constexpr std::size_t longestNumber = 8 * kibibyte;
constexpr std::size_t longestName = kibibyte;

void require(bool holds, const char* fault)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, fault);
}

template <typename Number>
std::optional<Number> parseNumber(std::string_view text)
{
    Number number{};
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
    return failure == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Picklers number their entries in order, from 0 or 1, but the format allows any number.
class Memo {
public:
    std::uint64_t size() const { return m_size; }

    void put(std::uint64_t index, Object& object)
    {
        if (m_scattered.empty() && index <= m_inOrder.size() + 1)
            m_inOrder.resize(std::max(m_inOrder.size(), index + 1));
        Object*& entry = index < m_inOrder.size() ? m_inOrder[index] : m_scattered[index];
        m_size += entry ? 0 : 1;
        entry = &object;
    }

    Object& get(std::uint64_t index)
    {
        Object* entry = index < m_inOrder.size() ? m_inOrder[index] : m_scattered[index];
        if (!entry)
            throw Error(ErrorKind::Malformed, "it refers to an object that was never stored");
        return *entry;
    }

private:
    std::vector<Object*> m_inOrder;
    std::map<std::uint64_t, Object*> m_scattered;
    std::uint64_t m_size = 0;
};

/// Python's unpickler, with every import and call left as a node of the graph.
class Machine {
public:
    Machine(Graph& graph, const SharedBytes& source, std::uint64_t offset, const std::stop_token& stop)
        : m_graph(graph), m_source(source), m_cursor(*source, offset), m_stop(stop)
    {
    }

    Pickle run()
    {
        std::uint64_t offset = 0;
        try {
            for (; !m_pickle.root; ++m_pickle.opcodeCount) {
                throwIfCancelled(m_stop);
                offset = m_cursor.position();
                execute(static_cast<Opcode>(m_cursor.read<std::uint8_t>()));
            }
            if (m_promisedEnd > m_source->size())
                m_pickle.damage = Finding::cutShort(m_promisedEnd, m_source->size());
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            m_pickle.damage = describe(error, offset);
            m_pickle.root = &salvage(m_graph, std::move(m_stack), m_marks);
        }
        m_pickle.end = m_cursor.position();
        m_pickle.usesMemo = m_memo.size() > 0;
        return std::move(m_pickle);
    }

private:
    Finding describe(const Error& error, std::uint64_t offset) const
    {
        if (error.kind() == ErrorKind::Truncated)
            return Finding::cutShort(std::max(m_promisedEnd, m_source->size() + 1), m_source->size());
        const std::string_view cause = error.what();
        const std::string place = "The pickle is damaged at its byte " + groupDigits(offset);
        return {.code = FindingCode::Malformed,
                .message = place +
                           (cause.ends_with('.') ? ". " + std::string(cause) : ": " + std::string(cause) + ".") +
                           " What follows is lost.",
                .extent = Extent{.range = {offset, 1}}};
    }

    void execute(Opcode opcode)
    {
        if (Object* object = make(opcode))
            push(*object);
        else
            arrange(opcode);
    }

    /// The opcodes that leave a new object on the stack. Null for the others.
    Object* make(Opcode opcode)
    {
        using enum Opcode;
        switch (opcode) {
        case None: return &m_graph.none();
        case NewTrue: return &m_graph.boolean(true);
        case NewFalse: return &m_graph.boolean(false);
        case Int:
        case Long: return &readDecimal();
        case BinInt: return &m_graph.integer(m_cursor.read<std::int32_t>());
        case BinInt1: return &m_graph.integer(m_cursor.read<std::uint8_t>());
        case BinInt2: return &m_graph.integer(m_cursor.read<std::uint16_t>());
        case Long1: return &readLong(m_cursor.readUnsigned(1));
        case Long4: return &readLong(m_cursor.readUnsigned(4));
        case Float: return &m_graph.real(readLineAs<double>());
        case BinFloat: return &m_graph.real(std::bit_cast<double>(__builtin_bswap64(m_cursor.readUnsigned(8))));
        case String: return &readQuoted();
        case ShortBinString: return &readLiteral(Kind::OldString, m_cursor.readUnsigned(1));
        case BinString: return &readLiteral(Kind::OldString, m_cursor.readUnsigned(4));
        case Unicode: return &unescape(Kind::Text, Transcoding::UnicodeEscapes, skipLine());
        case ShortBinUnicode: return &readLiteral(Kind::Text, m_cursor.readUnsigned(1));
        case BinUnicode: return &readLiteral(Kind::Text, m_cursor.readUnsigned(4));
        case BinUnicode8: return &readLiteral(Kind::Text, m_cursor.readUnsigned(8));
        case ShortBinBytes: return &readLiteral(Kind::ByteString, m_cursor.readUnsigned(1));
        case BinBytes: return &readLiteral(Kind::ByteString, m_cursor.readUnsigned(4));
        case BinBytes8: return &readLiteral(Kind::ByteString, m_cursor.readUnsigned(8));
        case ByteArray8: return &readLiteral(Kind::ByteArray, m_cursor.readUnsigned(8));
        case NextBuffer: return &m_graph.collection(Kind::OutOfBandBuffer);
        case EmptyTuple: return &m_graph.collection(Kind::Tuple);
        case EmptyList: return &m_graph.collection(Kind::List);
        case EmptySet: return &m_graph.collection(Kind::Set);
        case EmptyDict: return &m_graph.collection(Kind::Dict);
        case Tuple1: return &m_graph.collection(Kind::Tuple, pop(1));
        case Tuple2: return &m_graph.collection(Kind::Tuple, pop(2));
        case Tuple3: return &m_graph.collection(Kind::Tuple, pop(3));
        case Tuple: return &m_graph.collection(Kind::Tuple, popMark());
        case List: return &m_graph.collection(Kind::List, popMark());
        case FrozenSet: return &m_graph.collection(Kind::FrozenSet, popMark());
        case Dict: return &addEntries(m_graph.collection(Kind::Dict), popMark());
        case Global: return &readGlobal();
        case StackGlobal: return &makeGlobal(pop(2));
        case Ext1: return &m_graph.integer(m_cursor.read<std::uint8_t>(), Kind::Extension);
        case Ext2: return &m_graph.integer(m_cursor.read<std::uint16_t>(), Kind::Extension);
        case Ext4: return &m_graph.integer(m_cursor.read<std::int32_t>(), Kind::Extension);
        case Reduce: return &makeCall(CallStyle::Reduce, pop(2));
        case NewObj: return &makeCall(CallStyle::NewObject, pop(2));
        case NewObjEx: return &makeCall(CallStyle::NewObject, pop(3));
        case Inst: return &makeInstance(&readGlobal());
        case Obj: return &makeInstance(nullptr);
        case PersId: return &m_graph.persistentId(m_graph.text(m_cursor.readUntil('\n')));
        case BinPersId: return &m_graph.persistentId(*pop(1).front());
        case Get: return &m_memo.get(readLineAs<std::uint64_t>()).share();
        case BinGet: return &m_memo.get(m_cursor.readUnsigned(1)).share();
        case LongBinGet: return &m_memo.get(m_cursor.readUnsigned(4)).share();
        case Dup: return &top().share();
        default: return nullptr;
        }
    }

    void arrange(Opcode opcode)
    {
        using enum Opcode;
        switch (opcode) {
        case Proto: readProtocol(); break;
        case Frame: promise(m_cursor.readUnsigned(8)); break;
        case Stop: stop(); break;
        case Mark: openMark(); break;
        case Pop: discardTop(); break;
        case PopMark: popMark(); break;
        case Put: remember(readLineAs<std::uint64_t>()); break;
        case BinPut: remember(m_cursor.readUnsigned(1)); break;
        case LongBinPut: remember(m_cursor.readUnsigned(4)); break;
        case Memoize: remember(m_memo.size()); break;
        case Append: addItems(Kind::List, pop(1)); break;
        case Appends: addItems(Kind::List, popMark()); break;
        case AddItems: addItems(Kind::Set, popMark()); break;
        case SetItem: addEntries(pop(2)); break;
        case SetItems: addEntries(popMark()); break;
        case Build: build(*pop(1).front()); break;
        case ReadonlyBuffer: break;
        default: require(false, "that is not an opcode");
        }
    }

    std::size_t height() const { return m_stack.size() - (m_marks.empty() ? 0 : m_marks.back()); }

    void push(Object& object)
    {
        if (m_stack.size() == m_stack.capacity())
            m_graph.charge(m_stack.size() / 2);
        m_stack.push_back(&object);
    }

    Object& top() const
    {
        require(height() > 0, "an opcode has nothing to work on");
        return *m_stack.back();
    }

    /// The result lasts until the next pop.
    Graph::Objects pop(std::size_t count)
    {
        require(height() >= count, "an opcode has too little to work on");
        m_popped.assign(m_stack.end() - static_cast<std::ptrdiff_t>(count), m_stack.end());
        m_stack.resize(m_stack.size() - count);
        return m_popped;
    }

    void openMark()
    {
        if (m_marks.size() == m_marks.capacity())
            m_graph.charge(m_marks.size());
        m_marks.push_back(m_stack.size());
    }

    Graph::Objects popMark()
    {
        require(!m_marks.empty(), "a sequence ends that never began");
        const Graph::Objects objects = pop(height());
        m_marks.pop_back();
        return objects;
    }

    void discardTop()
    {
        if (height() == 0) {
            popMark();
            return;
        }
        Object& discarded = *pop(1).front();
        if (!discarded.is(Kind::Call) || discarded.isShared())
            return;
        if (height() > 0 && top().is(Kind::Call))
            m_graph.addEffect(top(), discarded);
        else
            m_pickle.effects.push_back(&discarded);
    }

    /// Python would ignore what else is on the stack. No pickler leaves any, so it is what damage made of real content.
    void stop()
    {
        require(m_stack.size() == 1 && m_marks.empty(), "it stops before its objects are complete");
        m_pickle.root = m_stack.front();
    }

    void remember(std::uint64_t index)
    {
        m_graph.charge(1);
        m_memo.put(index, top());
    }

    void readProtocol()
    {
        m_pickle.protocol = m_cursor.read<std::uint8_t>();
        require(m_pickle.protocol <= highestProtocol, "there is no such protocol");
    }

    /// Notes that `size` more bytes should follow, for the message if they do not.
    void promise(std::uint64_t size)
    {
        require(size < std::uint64_t{1} << 56, "a length is too large to be real");
        m_promisedEnd = std::max(m_promisedEnd, m_cursor.position() + size);
    }

    template <typename Number>
    Number readLineAs()
    {
        const std::optional<Number> number = parseNumber<Number>(m_cursor.readUntil('\n', longestNumber));
        require(number.has_value(), "a number is not valid");
        return *number;
    }

    Object& readDecimal()
    {
        std::string digits = m_cursor.readUntil('\n', longestNumber);
        if (digits == "00" || digits == "01")
            return m_graph.boolean(digits == "01");
        if (digits.ends_with('L'))
            digits.pop_back();
        if (const std::optional<std::int64_t> number = parseNumber<std::int64_t>(digits))
            return m_graph.integer(*number);
        require(digits.size() > 1 && digits.find_first_not_of("0123456789", digits[0] == '-') == std::string::npos,
                "a number is not valid");
        return m_graph.literal(Kind::DecimalDigits, digits);
    }

    Object& readLong(std::uint64_t size)
    {
        if (size > sizeof(std::int64_t))
            return readLiteral(Kind::BigInteger, size);
        const std::uint64_t spare = (64 - 8 * size) % 64;
        return m_graph.integer(static_cast<std::int64_t>(m_cursor.readUnsigned(size) << spare) >> spare);
    }

    Object& readLiteral(Kind kind, std::uint64_t size)
    {
        promise(size);
        if (size > Object::longestLoaded)
            return m_graph.literal(kind, m_source, m_cursor.skip(size), {});
        const ByteRange range = {m_cursor.position(), size};
        return m_graph.literal(kind, m_source, range, asText(m_cursor.take(size)));
    }

    /// In protocol 0 a whole array is one line.
    ByteRange skipLine()
    {
        const std::uint64_t start = m_cursor.position();
        for (std::uint64_t reach = 32;; reach = std::min(4 * reach, 64 * kibibyte)) {
            const std::string_view text =
                asText(m_cursor.peek(std::clamp<std::uint64_t>(m_cursor.remaining(), 1, reach)));
            const std::size_t length = text.find('\n');
            if (length != std::string_view::npos)
                return {start, m_cursor.skip(length + 1).end() - 1 - start};
            m_cursor.skip(text.size());
        }
    }

    Object& unescape(Kind kind, Transcoding escapes, ByteRange range)
    {
        return m_graph.literal(kind, transcoded(escapes, slice(m_source, range), m_stop));
    }

    Object& readQuoted()
    {
        const auto quote = m_cursor.read<char>();
        require(quote == '\'' || quote == '"', "a string has no quotes");
        const ByteRange rest = skipLine();
        require(rest.size > 0 && load<char>(m_source->read({rest.end() - 1, 1})) == quote, "a string has no quotes");
        return unescape(Kind::OldString, Transcoding::StringEscapes, {rest.offset, rest.size - 1});
    }

    Object& readGlobal()
    {
        const std::string module = m_cursor.readUntil('\n', longestName);
        return m_graph.global(module, m_cursor.readUntil('\n', longestName));
    }

    Object& makeGlobal(Graph::Objects names)
    {
        require(names[0]->is(Kind::Text) && names[1]->is(Kind::Text), "the name of a class is not text");
        return m_graph.global(names[0]->text(), names[1]->text());
    }

    Object& makeCall(CallStyle style, Graph::Objects parts)
    {
        require(parts[0]->kind() >= Kind::Global, "it calls what is not a class or function");
        require(parts[1]->isSequence() || parts[1]->is(Kind::Call), "the arguments of a call are not a tuple");
        return m_graph.call(*parts[0], *parts[1], style, parts.size() > 2 ? parts[2] : nullptr);
    }

    /// Without `type`, the class is the first object after the mark.
    Object& makeInstance(Object* type)
    {
        const Graph::Objects parts = popMark();
        require(type || !parts.empty(), "an instance has no class");
        Object& arguments = m_graph.collection(Kind::Tuple, parts.subspan(type ? 0 : 1));
        return makeCall(CallStyle::OldInstance, std::array{type ? type : parts.front(), &arguments});
    }

    void addItems(Kind container, Graph::Objects items)
    {
        require(top().is(container) || top().is(Kind::Call), "it adds items to what cannot hold them");
        for (Object* item : items)
            m_graph.append(top(), *item);
    }

    void addEntries(Graph::Objects pairs) { addEntries(top(), pairs); }

    Object& addEntries(Object& dictionary, Graph::Objects pairs)
    {
        require(dictionary.is(Kind::Dict) || dictionary.is(Kind::Call), "it adds entries to what cannot hold them");
        require(pairs.size() % 2 == 0, "a key has no value");
        for (; !pairs.empty(); pairs = pairs.subspan(2))
            m_graph.insert(dictionary, *pairs[0], *pairs[1]);
        return dictionary;
    }

    void build(Object& state)
    {
        require(top().kind() >= Kind::Global, "it sets the state of what has none");
        m_graph.addState(top(), state);
    }

    Graph& m_graph;
    const SharedBytes& m_source;
    Cursor m_cursor;
    const std::stop_token& m_stop;
    Pickle m_pickle;
    std::vector<Object*> m_stack;
    std::vector<std::size_t> m_marks;
    std::vector<Object*> m_popped;
    Memo m_memo;
    std::uint64_t m_promisedEnd = 0;
};

} // namespace

Pickle read(Graph& graph, const SharedBytes& source, std::uint64_t offset, const std::stop_token& stop)
{
    return Machine(graph, source, offset, stop).run();
}

} // namespace ckpt::pickle
