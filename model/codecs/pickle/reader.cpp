#include "model/codecs/pickle/reader.h"

#include "model/codecs/pickle/array_wrapper.h"
#include "model/codecs/pickle/opcodes.h"
#include "model/codecs/pickle/operands.h"
#include "model/codecs/pickle/salvage.h"
#include "model/codecs/pickle/stack.h"
#include "model/core/text.h"

#include <utility>

namespace ckpt::pickle {
namespace {

bool isMadeByPython(const Object& object)
{
    return object.kind() >= Kind::Global && !object.is(Kind::NumberList);
}

/// Before protocol 3 bytes are written as text, which only its length tells from a key.
bool mayHoldValues(const Object& object)
{
    constexpr std::uint64_t longestKey = 128;
    return object.is(Kind::ByteString) || object.is(Kind::ByteArray) ||
           (object.isString() && object.byteCount() > longestKey);
}

bool hasProtoOpcode(int protocol)
{
    return protocol >= 2 && protocol <= highestProtocol;
}

enum class Dialect : std::uint8_t { Python, Joblib };

/// Python's unpickler, with every import and call left as a node of the graph.
class Unpickler {
public:
    Unpickler(Graph& graph, Operands& in, Memo& memo, const std::stop_token& stop, Dialect dialect = Dialect::Python)
        : m_graph(graph), m_in(in), m_stop(stop), m_stack(graph), m_memo(memo), m_dialect(dialect)
    {
    }

    Pickle run()
    {
        std::uint64_t offset = 0;
        try {
            for (; !m_pickle.root; ++m_pickle.opcodeCount) {
                if (m_pickle.opcodeCount % 256 == 0)
                    throwIfCancelled(m_stop);
                offset = m_in.position();
                execute(static_cast<Opcode>(m_in.read<std::uint8_t>()));
            }
            if (m_in.promisedEnd() > m_in.sourceSize())
                m_pickle.damage = Finding::cutShort(m_in.promisedEnd(), m_in.sourceSize());
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            if (!m_pickle.damage) { // A pickle within this one has described its own.
                m_pickle.damage = describe(error, offset);
                if (error.kind() != ErrorKind::Truncated)
                    discardLastBytes(offset);
            }
            m_pickle.root = &salvage(m_graph, m_stack.objects(), m_stack.marks());
        }
        m_pickle.end = m_in.position();
        m_pickle.usesMemo = m_memo.size() > 0;
        return std::move(m_pickle);
    }

private:
    struct LastBytes {
        Object* literal = nullptr;
        std::uint64_t offset = 0;
        std::uint64_t opcodeCount = 0;
    };

    Finding describe(const Error& error, std::uint64_t offset) const
    {
        if (error.kind() == ErrorKind::Truncated)
            return Finding::cutShort(std::max(m_in.promisedEnd(), m_in.sourceSize() + 1), m_in.sourceSize());
        const std::string_view cause = error.what();
        const std::string place = "The pickle is damaged at its byte " + groupDigits(offset);
        return {.code = FindingCode::Malformed,
                .message = place +
                           (cause.ends_with('.') ? ". " + std::string(cause) : ": " + std::string(cause) + ".") +
                           " What follows is lost.",
                .extent = Extent{.range = {offset, 1}}};
    }

    /// Damage that begins within an array's bytes shows only after them, where noise may pass for a few opcodes.
    void discardLastBytes(std::uint64_t damagedAt)
    {
        constexpr std::uint64_t mostOpcodesOfNoise = 4;
        if (!m_lastBytes.literal || m_pickle.opcodeCount - m_lastBytes.opcodeCount > mostOpcodesOfNoise)
            return;
        m_lastBytes.literal->become(m_graph.collection(Kind::Unfinished));
        m_pickle.damage->extent = Extent{.range = {m_lastBytes.offset, damagedAt + 1 - m_lastBytes.offset}};
    }

    void execute(Opcode opcode)
    {
        const std::uint64_t offset = m_in.position() - sizeof opcode;
        m_pickle.opcodes.set(static_cast<std::size_t>(opcode));
        Object* object = make(opcode);
        if (!object) {
            applyToStack(opcode);
            return;
        }
        if (mayHoldValues(*object) && !object->isShared())
            m_lastBytes = {object, offset, m_pickle.opcodeCount};
        m_stack.push(*object);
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
        case Long: return &m_in.readDecimal();
        case BinInt: return &m_graph.integer(m_in.read<std::int32_t>());
        case BinInt1: return &m_graph.integer(m_in.read<std::uint8_t>());
        case BinInt2: return &m_graph.integer(m_in.read<std::uint16_t>());
        case Long1: return &m_in.readLong<std::uint8_t>();
        case Long4: return &m_in.readLong<std::uint32_t>();
        case Float: return &m_in.readFloat();
        case BinFloat: return &m_graph.real(std::bit_cast<double>(__builtin_bswap64(m_in.read<std::uint64_t>())));
        case String: return &m_in.readQuoted();
        case ShortBinString: return &m_in.readLiteral<std::uint8_t>(Kind::OldString);
        case BinString: return &m_in.readLiteral<std::uint32_t>(Kind::OldString);
        case Unicode: return &m_in.readUnicode();
        case ShortBinUnicode: return &m_in.readLiteral<std::uint8_t>(Kind::Text);
        case BinUnicode: return &m_in.readLiteral<std::uint32_t>(Kind::Text);
        case BinUnicode8: return &m_in.readLiteral<std::uint64_t>(Kind::Text);
        case ShortBinBytes: return &m_in.readLiteral<std::uint8_t>(Kind::ByteString);
        case BinBytes: return &m_in.readLiteral<std::uint32_t>(Kind::ByteString);
        case BinBytes8: return &m_in.readLiteral<std::uint64_t>(Kind::ByteString);
        case ByteArray8: return &m_in.readLiteral<std::uint64_t>(Kind::ByteArray);
        case NextBuffer: return &m_graph.collection(Kind::OutOfBandBuffer);
        case EmptyTuple: return &m_graph.collection(Kind::Tuple);
        case EmptyList: return &makeList();
        case EmptySet: return &m_graph.collection(Kind::Set);
        case EmptyDict: return &m_graph.collection(Kind::Dict);
        case Tuple1: return &m_graph.collection(Kind::Tuple, m_stack.pop(1));
        case Tuple2: return &m_graph.collection(Kind::Tuple, m_stack.pop(2));
        case Tuple3: return &m_graph.collection(Kind::Tuple, m_stack.pop(3));
        case Tuple: return &m_graph.collection(Kind::Tuple, m_stack.popMark());
        case List: return &m_graph.collection(Kind::List, m_stack.popMark());
        case FrozenSet: return &m_graph.collection(Kind::FrozenSet, m_stack.popMark());
        case Dict: return &addEntries(m_graph.collection(Kind::Dict), m_stack.popMark());
        case Global: return &m_in.readGlobal();
        case StackGlobal: return &makeGlobal(m_stack.pop(2));
        case Ext1: return &m_graph.integer(m_in.read<std::uint8_t>(), Kind::Extension);
        case Ext2: return &m_graph.integer(m_in.read<std::uint16_t>(), Kind::Extension);
        case Ext4: return &m_graph.integer(m_in.read<std::int32_t>(), Kind::Extension);
        case Reduce: return &makeCall(CallStyle::Reduce, m_stack.pop(2));
        case NewObj: return &makeCall(CallStyle::NewObject, m_stack.pop(2));
        case NewObjEx: return &makeCall(CallStyle::NewObject, m_stack.pop(3));
        case Inst: return &makeInstance(&m_in.readGlobal());
        case Obj: return &makeInstance(nullptr);
        case PersId: return &m_graph.persistentId(m_in.readPlainText());
        case BinPersId: return &m_graph.persistentId(*m_stack.pop(1).front());
        case Get: return &fetch(m_in.readIndex());
        case BinGet: return &fetch(m_in.read<std::uint8_t>());
        case LongBinGet: return &fetch(m_in.read<std::uint32_t>());
        case Dup: return &m_stack.top().share();
        default: return nullptr;
        }
    }

    void applyToStack(Opcode opcode)
    {
        using enum Opcode;
        switch (opcode) {
        case Proto: readProtocol(); break;
        case Frame: m_in.promise(m_in.read<std::uint64_t>()); break;
        case Stop: stop(); break;
        case Mark: m_stack.pushMark(); break;
        case Pop: discardTop(); break;
        case PopMark: m_stack.popMark(); break;
        case Put: m_memo.put(m_in.readIndex(), m_stack.top()); break;
        case BinPut: m_memo.put(m_in.read<std::uint8_t>(), m_stack.top()); break;
        case LongBinPut: m_memo.put(m_in.read<std::uint32_t>(), m_stack.top()); break;
        case Memoize: m_memo.put(takeMemoIndices(1), m_stack.top()); break;
        case Append: addItems(Kind::List, m_stack.pop(1)); break;
        case Appends: addItems(Kind::List, m_stack.popMark()); break;
        case AddItems: addItems(Kind::Set, m_stack.popMark()); break;
        case SetItem: addEntries(m_stack.pop(2)); break;
        case SetItems: addEntries(m_stack.popMark()); break;
        case Build: build(*m_stack.pop(1).front()); break;
        case ReadonlyBuffer: break;
        default: require(false, "that is not an opcode");
        }
    }

    /// Where MEMOIZE puts its next objects.
    std::uint64_t takeMemoIndices(std::uint64_t count)
    {
        return m_replayedIndex ? std::exchange(*m_replayedIndex, *m_replayedIndex + count) : m_memo.size();
    }

    Object& makeList()
    {
        const SharedNumberList numbers = m_in.readNumberList();
        if (!numbers)
            return m_graph.collection(Kind::List);
        const NumberList::Layout& layout = numbers->layout();
        if (layout.promisedEnd != 0) {
            m_stack.push(m_graph.collection(Kind::Unfinished));
            throw Error(ErrorKind::Truncated, "A list of numbers was cut off.");
        }
        m_pickle.opcodes |= layout.opcodes;
        Object& list = m_graph.numberList(numbers);
        const std::uint64_t first = layout.firstMemoIndex ? *layout.firstMemoIndex : takeMemoIndices(layout.memoCount);
        m_memo.putNumberList(first, list);
        return list;
    }

    /// Makes an ordinary list of a list of numbers after all, by running its opcodes.
    void unpack(Object& list)
    {
        const SharedNumberList numbers = list.numbers();
        if (!numbers)
            return;
        const std::uint64_t next = m_in.position();
        Unpickler replay(m_graph, m_in, m_memo, m_stop);
        replay.m_replayedIndex = m_memo.indexOfNumberList(list);
        list.become(m_graph.collection(Kind::List));
        replay.m_stack.push(list);
        for (m_in.seek(numbers->layout().range.offset); m_in.position() < numbers->layout().range.end();)
            replay.execute(m_in.read<Opcode>());
        m_in.seek(next);
    }

    /// What a set or an array of objects is made from is no tensor, and its class reads the items.
    void unpackItemsOf(const Object& tuple)
    {
        constexpr std::size_t mostFields = 8;
        for (std::size_t index = 0; tuple.is(Kind::Tuple) && index < std::min(tuple.items().size(), mostFields);
             ++index)
            unpack(tuple.item(index));
    }

    /// A row of a list of numbers needs an object of its own once something else refers to it.
    Object& fetch(std::uint64_t index)
    {
        while (m_memo.get(index).is(Kind::NumberList) && m_memo.indexOfNumberList(m_memo.get(index)) != index)
            unpack(m_memo.get(index));
        return m_memo.get(index).share();
    }

    void discardTop()
    {
        if (m_stack.height() == 0) {
            m_stack.popMark();
            return;
        }
        Object& discarded = *m_stack.pop(1).front();
        if (!discarded.is(Kind::Call) || discarded.isShared())
            return;
        if (m_stack.height() > 0 && m_stack.top().is(Kind::Call))
            m_graph.addEffect(m_stack.top(), discarded);
        else
            m_pickle.effects.push_back(&discarded);
    }

    /// Python would ignore what else is on the stack. No pickler leaves any, so it is what damage made of real content.
    void stop()
    {
        require(m_stack.height() == 1 && m_stack.marks().empty(), "it stops before its objects are complete");
        m_pickle.root = &m_stack.top();
    }

    void readProtocol()
    {
        m_pickle.protocol = m_in.read<std::uint8_t>();
        require(m_pickle.protocol <= highestProtocol, "there is no such protocol");
    }

    Object& makeGlobal(Graph::Objects names)
    {
        require(names[0]->is(Kind::Text) && names[1]->is(Kind::Text), "the name of a class is not text");
        return m_graph.global(names[0]->text(), names[1]->text());
    }

    Object& makeCall(CallStyle style, Graph::Objects parts)
    {
        require(isMadeByPython(*parts[0]), "it calls what is not a class or function");
        require(parts[1]->isSequence() || parts[1]->is(Kind::Call), "the arguments of a call are not a tuple");
        if (style == CallStyle::Reduce) // A named tuple, for one, keeps its arguments as they are.
            unpackItemsOf(*parts[1]);
        return m_graph.call(*parts[0], *parts[1], style, parts.size() > 2 ? parts[2] : nullptr);
    }

    /// Without `type`, the class is the first object after the mark.
    Object& makeInstance(Object* type)
    {
        const Graph::Objects parts = m_stack.popMark();
        require(type || !parts.empty(), "an instance has no class");
        Object& arguments = m_graph.collection(Kind::Tuple, parts.subspan(type ? 0 : 1));
        return makeCall(CallStyle::OldInstance, std::array{type ? type : parts.front(), &arguments});
    }

    void addItems(Kind container, Graph::Objects items)
    {
        unpack(m_stack.top());
        require(m_stack.top().is(container) || m_stack.top().is(Kind::Call), "it adds items to what cannot hold them");
        for (Object* item : items)
            m_graph.append(m_stack.top(), *item);
    }

    void addEntries(Graph::Objects pairs) { addEntries(m_stack.top(), pairs); }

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
        require(isMadeByPython(m_stack.top()), "it sets the state of what has none");
        unpackItemsOf(state);
        m_graph.addState(m_stack.top(), state);
        if (m_dialect != Dialect::Joblib)
            return;
        if (const std::optional<ArrayWrapper> wrapper = ArrayWrapper::of(m_stack.top()))
            readWrappedArray(*wrapper);
    }

    void readWrappedArray(const ArrayWrapper& wrapper)
    {
        require(m_stack.top().items().empty(), "an array is given its values twice");
        const std::uint64_t start = m_in.position();
        m_pickle.interruptions.push_back({start, m_in.sourceSize() + 1 - start});
        if (wrapper.holdsObjects()) {
            readWrappedObjects();
        } else {
            Object& values = m_in.readInlineBytes(wrapper.byteCount(), wrapper.isPadded());
            m_graph.append(m_stack.top(), values);
            m_lastBytes = {&values, start - sizeof(Opcode), m_pickle.opcodeCount};
        }
        m_pickle.interruptions.back().size = m_in.position() - start;
    }

    /// They are an ordinary pickle with a memo of its own, whose array takes the wrapper's place.
    void readWrappedObjects()
    {
        Memo memo(m_graph);
        const Pickle objects = Unpickler(m_graph, m_in, memo, m_stop).run();
        m_stack.pop(1);
        m_stack.push(*objects.root);
        m_pickle.effects.insert(m_pickle.effects.end(), objects.effects.begin(), objects.effects.end());
        m_pickle.damage = objects.damage;
        require(!objects.damage, "an array of objects is damaged");
    }

    Graph& m_graph;
    Operands& m_in;
    const std::stop_token& m_stop;
    Pickle m_pickle;
    Stack m_stack;
    Memo& m_memo;
    Dialect m_dialect;
    std::optional<std::uint64_t> m_replayedIndex;
    LastBytes m_lastBytes;
};

/// Whether what follows a pickle is another one, or what damage has left of one.
bool isPickleAt(const SharedBytes& source, std::uint64_t offset, Operands& in, const std::stop_token& stop)
{
    const std::uint64_t size = source->size() - offset;
    if (size == 0)
        return false;
    const bool startsWithProto =
        in.read<Opcode>() == Opcode::Proto && (size == 1 || hasProtoOpcode(in.read<std::uint8_t>()));
    in.seek(offset);
    if (startsWithProto || in.promisedEnd() > offset)
        return true;

    Graph graph;
    const Pickle trial = read(graph, source, offset, stop);
    if (!trial.damage || (trial.usesMemo && trial.opcodeCount >= 3))
        return true;
    // A byte that turns into STOP leaves the rest of a pickle: binary, and ending as a container does.
    const std::uint64_t reach = std::min<std::uint64_t>(size, 256);
    const std::string tail(asText(source->read({source->size() - reach, reach})));
    return reach >= 2 && tail.ends_with('.') &&
           std::string_view("abesu").find(tail[reach - 2]) != std::string_view::npos &&
           std::ranges::any_of(tail, [](char letter) { return static_cast<std::uint8_t>(letter) < '\t'; });
}

std::deque<Pickle> readSequence(Graph& graph, const SharedBytes& source, bool shareMemo, const std::stop_token& stop)
{
    constexpr std::uint64_t objectsPerPickle = (sizeof(Pickle) + sizeof(Object) - 1) / sizeof(Object);
    Operands in(graph, source, 0, stop);
    std::deque<Pickle> pickles;
    std::optional<Memo> memo;
    do {
        graph.charge(objectsPerPickle);
        if (!memo || !shareMemo)
            memo.emplace(graph);
        pickles.push_back(Unpickler(graph, in, *memo, stop, Dialect::Joblib).run());
        pickles.back().sharesMemo = shareMemo;
    } while (!pickles.back().damage && isPickleAt(source, in.position(), in, stop));
    return pickles;
}

} // namespace

Pickle read(Graph& graph, const SharedBytes& source, std::uint64_t offset, const std::stop_token& stop)
{
    Operands in(graph, source, offset, stop);
    Memo memo(graph);
    return Unpickler(graph, in, memo, stop).run();
}

std::deque<Pickle> readAll(std::unique_ptr<Graph>& graph, const SharedBytes& source, const std::stop_token& stop)
{
    graph = std::make_unique<Graph>();
    std::deque<Pickle> pickles = readSequence(*graph, source, false, stop);
    const std::optional<Finding>& damage = pickles.back().damage;
    if (pickles.size() == 1 || !damage || damage->code == FindingCode::Truncated)
        return pickles;

    // One Pickler keeps its memo from one dump to the next. The file does not say so, so read it that way too, and keep
    // the reading that gets further.
    auto other = std::make_unique<Graph>();
    std::deque<Pickle> sharing = readSequence(*other, source, true, stop);
    if (sharing.back().end <= pickles.back().end)
        return pickles;
    graph = std::move(other);
    return sharing;
}

} // namespace ckpt::pickle
