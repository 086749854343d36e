#include "model/formats/jls/lexer.h"

#include "model/codecs/julia/buffers.h"
#include "model/codecs/julia/field_names.h"
#include "model/codecs/julia/types.h"
#include "model/core/words.h"
#include "model/formats/jls/bool_runs.h"
#include "model/formats/jls/known_types.h"
#include "model/formats/jls/tags.h"
#include "model/formats/julia/devices.h"
#include "model/io/checked.h"

#include <algorithm>
#include <array>
#include <bit>

namespace ckpt::jls {
namespace {

using namespace julia;

/// The answers about a type's name: as it looks, a struct with no parameters, or a primitive type such as an enum.
constexpr auto primitiveSizes = std::to_array<std::uint64_t>({0, 0, 4, 1, 8, 2});

/// The answers about an array's elements: as they look, written one by one, or of a size up to this.
constexpr unsigned largestElement = 256;

constexpr std::uint32_t mostParameters = 64;

/// A failure this soon after a type that we do not know may be that type's own way of writing itself.
constexpr std::size_t suspectReach = 16;

[[noreturn]] void throwMisplaced(const std::string& what)
{
    throw Error(ErrorKind::Malformed, "Something else stands where " + what + " should.");
}

class Lexer {
public:
    Lexer(const SharedBytes& file, Contents& contents, const Answers& answers)
        : m_file(file), m_cursor(*file), m_contents(contents), m_graph(contents.graph), m_answers(answers)
    {
    }

    Tokens read() &&
    {
        try {
            while (!m_cursor.atEnd()) {
                const std::uint64_t offset = m_cursor.position();
                m_graph.charge(1);
                m_tokens.list.push_back(nextIs(Tag::Header) ? readHeader() : readToken());
                m_tokens.list.back().offset = offset;
                m_tokens.list.back().slotCount = m_slots.size();
                m_tokens.end = std::max(m_tokens.end, m_cursor.position());
            }
            if (m_tokens.end > m_file->size())
                m_tokens.failure = Error(ErrorKind::Truncated, "An array was cut off.");
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            m_tokens.failure = error;
        }
        if (m_tokens.list.size() > m_suspectUntil)
            m_tokens.suspect = nullptr;
        return std::move(m_tokens);
    }

private:
    Tag readTag() { return Tag{m_cursor.read<std::uint8_t>()}; }

    /// Empty beyond the end.
    std::optional<Tag> tagAhead(std::size_t distance = 0)
    {
        if (m_cursor.remaining() <= distance)
            return std::nullopt;
        return static_cast<Tag>(m_cursor.peek(distance + 1).back());
    }

    bool nextIs(auto... tags) { return ((tagAhead() == tags) || ...); }
    std::uint64_t readCount() { return checkedUnsigned(m_cursor.read<std::int32_t>()); }

    unsigned answerTo(const std::string& subject, unsigned answerCount)
    {
        if (m_asked.insert(subject).second)
            m_tokens.doubts.push_back({subject, answerCount});
        const auto answer = m_answers.find(subject);
        return answer == m_answers.end() ? 0 : answer->second;
    }

    /// Values with an identity are numbered as they begin, and a later use gives only the number.
    std::size_t newSlot()
    {
        m_slots.push_back(nullptr);
        return m_slots.size() - 1;
    }

    Token inSlot(std::size_t slot, Token token)
    {
        m_slots[slot] = token.object;
        return token;
    }

    Ref objectInSlot(std::uint64_t slot) const
    {
        if (slot >= m_slots.size() || !m_slots[slot])
            throw Error(ErrorKind::Malformed, "A reference leads to no object.");
        return m_slots[slot];
    }

    Token readHeader()
    {
        const ByteSpan header = m_cursor.take(headerSize);
        if (!asText(header).starts_with(signature))
            throwMisplaced("a header");
        if ((header[4] & std::byte{3}) != std::byte{0})
            throw Error(ErrorKind::Unsupported, "Files from a big-endian machine are not read.");
        m_version = std::to_integer<unsigned>(header[3]);
        m_wordSize = (header[4] & std::byte{12}) == std::byte{0} ? 4 : 8;
        m_slots.clear();
        return {m_graph.add({.kind = Kind::Group}), 1};
    }

    Token readToken()
    {
        const NestingGuard guard(m_depth);
        switch (const Tag tag = readTag()) {
        case Tag::Tuple: return holder({.kind = Kind::Tuple}, m_cursor.read<std::uint8_t>());
        case Tag::LongTuple:
        case Tag::SimpleVector: return holder({.kind = Kind::Tuple}, readCount());
        case Tag::Array: return readArray(newSlot());
        case Tag::Object: return readObject(false);
        case Tag::MutableObject:
        case Tag::IdDict: {
            const std::size_t slot = newSlot();
            return inSlot(slot, tag == Tag::IdDict ? readDict(readType()) : readObject(true));
        }
        case Tag::Box:
            return inSlot(newSlot(), {m_graph.add({.kind = Kind::Struct, .type = typeOfTag(m_graph, tag)}), {}});
        default: return {readLeaf(tag)};
        }
    }

    Token holder(Object object, std::uint64_t itemCount) { return {m_graph.add(std::move(object)), itemCount}; }

    Ref readLeaf(Tag tag)
    {
        switch (tag) {
        case Tag::TypeOfTag: return typeOfTag(m_graph, readTag());
        case Tag::Undefined: return m_graph.intern({});
        case Tag::ShortBackref: return objectInSlot(m_cursor.read<std::uint16_t>());
        case Tag::Backref: return objectInSlot(readCount());
        case Tag::LongBackref: return objectInSlot(m_cursor.read<std::uint64_t>());
        case Tag::Symbol: return readSymbol(m_cursor.read<std::uint8_t>());
        case Tag::LongSymbol: return readSymbol(readCount());
        case Tag::String: return m_graph.string(readText(m_cursor.read<std::uint8_t>()));
        case Tag::LongString: return m_graph.string(readText(m_cursor.read<std::uint64_t>()));
        case Tag::SharedString: return m_slots.emplace_back(readA(Kind::String, "a string"));
        case Tag::ShortInt64: return m_graph.integer(m_cursor.read<std::int32_t>());
        case Tag::Char: return readCharacter();
        case Tag::Module: return readModule();
        case Tag::DataType: return readDataType();
        case Tag::FullDataType: return readClosureType();
        case Tag::WrapperDataType: return closureType(readA(Kind::Document, "a type's definition"), {});
        case Tag::UnionAll: return readUnionAll();
        case Tag::Union: return m_graph.intern({.kind = Kind::Union, .items = readWholes(2)});
        default: break;
        }
        if (tag >= Tag::Int8 && tag < Tag::Char) {
            Ref type = typeOfTag(m_graph, tag);
            return m_graph.bits(type, m_cursor.take(primitiveSizeOf(type).value_or(0)));
        }
        return tag >= Tag::EmptyTuple ? valueOfTag(m_graph, tag) : readCode(tag);
    }

    /// A value with its items, where nothing can be left open: in a type or in code.
    Ref readWhole()
    {
        const Token token = readToken();
        if (token.itemCount == 0U)
            return token.object;
        const NestingGuard guard(m_depth);
        Ref object = token.object;
        object->items = readWholes(token.itemCount ? *token.itemCount : usualFieldCountOf(object->type));
        if (object->kind == Kind::Struct) {
            const Fields*& fields = m_fields[{object->type, object->items.size()}];
            if (!fields)
                fields = m_graph.keep(Fields{.names = fieldNamesOf(object->type, object->items.size(), false)});
            object->fields = fields;
        }
        return object->kind == Kind::Struct || object->kind == Kind::Tuple ? m_graph.intern(*object) : object;
    }

    std::uint64_t usualFieldCountOf(const Object* type)
    {
        if (isType(type, "Core.LineInfoNode")) // For a few versions it had no module.
            return nextIs(Tag::Module) ? 5 : 4;
        const std::vector<std::uint32_t>& counts = countsOf(type);
        return counts.empty() ? 0 : counts.front();
    }

    const std::vector<std::uint32_t>& countsOf(const Object* type)
    {
        const auto [known, isNew] = m_fieldCounts.try_emplace(type);
        return isNew ? known->second = fieldCountsOf(type) : known->second;
    }

    Refs readWholes(std::uint64_t count)
    {
        Refs items;
        while (items.size() < count) {
            m_graph.charge(1);
            items.push_back(readWhole());
        }
        return items;
    }

    Ref readA(Kind kind, const char* what)
    {
        Ref object = readWhole();
        if (object->kind != kind)
            throwMisplaced(what);
        return object;
    }

    Ref readType() { return readA(Kind::Type, "a type"); }

    std::string readText(std::uint64_t size)
    {
        limits::textBytes.enforce(std::min(size, m_cursor.remaining()));
        return m_cursor.readText(size);
    }

    Ref readSymbol(std::uint64_t size)
    {
        Ref symbol = m_graph.symbol(readText(size));
        return size > 7 ? m_slots.emplace_back(symbol) : symbol;
    }

    /// It is written as UTF-8, and kept with its first byte highest.
    Ref readCharacter()
    {
        const int length = std::countl_one(load<std::uint8_t>(m_cursor.peek(1)));
        std::array<std::byte, 4> bytes{};
        std::ranges::copy(m_cursor.take(length >= 2 && length <= 4 ? static_cast<unsigned>(length) : 1U),
                          bytes.rbegin());
        return m_graph.bits(typeOfTag(m_graph, Tag::Char), bytes);
    }

    /// Its package's UUID, its names from the package down, and an empty tuple.
    Ref readModule()
    {
        readWhole();
        std::string path = readA(Kind::Symbol, "a module's name")->text;
        while (!nextIs(Tag::EmptyTuple)) {
            path += "." + readA(Kind::Symbol, "a module's name")->text;
            if (path.size() > kibibyte)
                throwMisplaced("the end of a module's name");
        }
        readTag();
        return m_graph.intern({.kind = Kind::Foreign, .text = std::move(path)});
    }

    Ref readDataType()
    {
        const std::size_t slot = newSlot();
        const std::string own = readA(Kind::Symbol, "a type's name")->text;
        const std::string name = readA(Kind::Foreign, "a module")->text + "." + own;
        const auto [known, isNew] = m_hasParameters.try_emplace(name);
        if (isNew)
            known->second = seemsToHaveParameters(name);
        ++m_tokens.landmarks;
        Refs parameters = known->second ? readParameters() : Refs();
        return m_slots[slot] = m_graph.type(name, std::move(parameters));
    }

    /// Their count is left out for a type that has none, and hardly any value starts like a small count.
    bool seemsToHaveParameters(const std::string& name)
    {
        if (isAmong(name, {"Core.Tuple", "Core.NamedTuple", "Core.Array", "Core.Ptr", "Base.Dict", "Base.IdDict"}))
            return true;
        if (isAmong(name, {"Core.Nothing", "Base.Missing"}))
            return false;
        if (m_cursor.remaining() < sizeof(std::uint32_t))
            return endsWithinCount();
        const auto count = load<std::uint32_t>(m_cursor.peek(sizeof(std::uint32_t)));
        if (count == 0) // It stands for free parameters, which only a UnionAll has.
            return m_unionAllDepth > 0;
        return count <= mostParameters && mayStartParameter(sizeof(count)) &&
               answerTo(name, primitiveSizes.size()) == 0;
    }

    /// Whether the last few bytes are the start of a small count, and no whole value such as a UInt8 of 0.
    bool endsWithinCount()
    {
        const std::string_view rest = asText(m_cursor.peek(m_cursor.remaining()));
        if (rest.find_first_not_of('\0', 1) != std::string_view::npos || tagAhead() > Tag{mostParameters})
            return false;
        if (rest.size() == 2)
            return !nextIs(Tag::Int8, Tag::UInt8, Tag::String);
        return rest.size() == 3 && !nextIs(Tag::Int16, Tag::UInt16, Tag::Float16);
    }

    bool mayStartParameter(std::size_t distance)
    {
        const std::optional<Tag> tag = tagAhead(distance);
        if (tag == Tag::TypeOfTag)
            return tagAhead(distance + 1) != Tag::TypeOfTag;
        const bool isReserved = tag > Tag::GotoIfNot && tag < Tag::EmptyTuple;
        return !isReserved && tag != Tag::Array && tag != Tag::String && tag != Tag::MutableObject;
    }

    Refs readParameters() { return readWholes(readCount()); }

    /// `Dense`, or `Vector{T} where T`. It is shown as its body.
    Ref readUnionAll()
    {
        const NestingGuard guard(m_unionAllDepth);
        if (m_cursor.read<std::uint8_t>() == 0)
            readWhole();
        else
            m_cursor.skip(sizeof(std::int16_t));
        Ref body = readWhole();
        return body->kind == Kind::Type ? abridgedType(m_graph, body->text, body->items) : body;
    }

    Ref readClosureType()
    {
        const std::size_t slot = newSlot();
        const Object* definition = readA(Kind::Document, "a type's definition");
        Ref type = closureType(definition, definition->items.empty() ? Refs() : readParameters());
        return m_slots[slot] = type;
    }

    Ref closureType(const Object* definition, Refs parameters)
    {
        return m_graph.intern({.kind = Kind::Type,
                               .form = Form::Abridged,
                               .fields = definition->fields,
                               .text = definition->text,
                               .items = std::move(parameters)});
    }

    /// Only a script's closures have their definition in the file. Its fields and items are the type's own.
    Ref readDefinition()
    {
        Ref definition = m_slots.emplace_back(m_graph.add({.kind = Kind::Document}));
        m_cursor.skip(sizeof(std::uint64_t));
        definition->text = "Main." + readA(Kind::Symbol, "a type's name")->text.substr(0, kibibyte);
        Budget text(limits::textBytes);
        definition->fields = m_graph.keep(Fields{.names = mapEach(readWhole()->items, [&](Ref name) {
                                                     text.spend(name->text.size());
                                                     return name->text;
                                                 })});
        readWhole(); // The supertype.
        definition->items = readWhole()->items;
        m_graph.charge(definition->items.size());
        readWholes(5); // The fields' types, three flags, and how many fields are set.
        skipFlags();
        if (readWhole()->kind != Kind::Undefined)
            readWholes(3); // Its methods, with and without keywords.
        return definition;
    }

    /// Each version of Julia gives code more of these.
    void skipFlags()
    {
        while (nextIs(Tag::False, Tag::True, Tag::UInt8, Tag::UInt16, Tag::UInt64)) {
            m_graph.charge(1);
            readWhole();
        }
    }

    /// Code is stepped over, and shown by its type alone.
    Ref readCode(Tag tag)
    {
        if (tag == Tag::TypeName)
            return readDefinition();
        if (tag == Tag::FullGlobalRef)
            return readWhole();
        const std::string_view name = bareNameOf(typeOfTag(m_graph, tag == Tag::LongExpr ? Tag::Expr : tag));
        Ref code = m_graph.intern({.kind = Kind::Foreign, .text = std::string(name)});
        if (isAmong(name, {"Expr", "CodeInfo", "TypeVar", "MethodInstance", "Task", "Method"}))
            m_slots.push_back(code);
        switch (tag) {
        case Tag::Expr: readWholes(1U + m_cursor.read<std::uint8_t>()); break;
        case Tag::LongExpr: readWholes(1 + readCount()); break;
        case Tag::MethodInstance: readWholes(m_version < 28 ? 6 : 5); break;
        case Tag::Method: skipMethod(); break;
        case Tag::CodeInfo:
            while (!nextIs(Tag::False, Tag::True))
                readWholes(1);
            skipFlags();
            break;
        default: readWholes(fieldCountOfTag(tag).value_or(0));
        }
        return code;
    }

    void skipMethod()
    {
        m_cursor.skip(sizeof(std::uint64_t));
        while (!nextIs(Tag::False, Tag::True))
            readWholes(1);
        skipFlags();
        readWholes(m_version < 15 ? 2 : 3); // Its source, its generator and its rule for recursion.
    }

    Token readObject(bool isMutable)
    {
        const bool isMetAgain = !nextIs(Tag::DataType);
        Ref type = readType();
        m_tokens.landmarks += isMetAgain ? 1 : 0;
        if (isType(type, "Base.Dict"))
            return readDict(type);
        if (isType(type, "Core.GenericMemory") && type->items.size() == 3) {
            const Token memory = readElements(type->items[1], shapeOf(readWhole()));
            memory.object->form = Form::Memory;
            return memory;
        }
        if (m_version >= 17 && isAmong(type->text, {"Base.ReentrantLock", "Base.Threads.SpinLock"}))
            return {m_graph.intern({.kind = Kind::Foreign, .text = "a lock"})}; // Its state is left out.
        if (isType(type, "Base.StackTraces.StackFrame")) {
            const Refs place = readWholes(2);
            m_cursor.skip(m_wordSize + 2 + sizeof(std::uint64_t));
            return {place.front()};
        }
        // GPUArrays writes the type, even a mutable one, as if it were a struct whose one field is an Array.
        const bool isGpuHook = !isMutable && isGpuArrayType(type) && nextIs(Tag::Array);
        if (isGpuHook || isType(type, "Base.GMP.BigInt"))
            return holder({.kind = Kind::Custom, .type = type}, 1);
        if (const std::uint64_t size = isMutable ? 0 : sizeOfInstance(type); size > 0)
            return {m_graph.bits(type, m_cursor.take(size))};

        const std::vector<std::uint32_t>& counts = countsOf(type);
        if (counts.empty())
            suspect(type, suspectReach);
        if (!isMutable && counts.size() == 1 && counts.front() == 0)
            return {m_graph.singleton(type)};
        const bool isCounted = isType(type, "Core.NamedTuple") || type->fields;
        return {m_graph.add({.kind = Kind::Struct, .form = isMutable ? Form::Usual : Form::Inline, .type = type}),
                isCounted && !counts.empty() ? std::optional<std::uint64_t>(counts.front()) : std::nullopt};
    }

    /// 0 for a struct.
    std::uint64_t sizeOfInstance(const Object* type)
    {
        if (isType(type, "Core.Ptr"))
            return m_wordSize;
        if (const std::optional<std::uint64_t> size = primitiveSizeOf(type))
            return *size;
        const bool mayBePrimitive = type->items.empty() && !isFunctionType(type) && countsOf(type).empty();
        return mayBePrimitive ? primitiveSizes.at(answerTo(type->text, primitiveSizes.size())) : 0;
    }

    void suspect(Ref type, std::size_t reach)
    {
        if (m_tokens.list.size() + reach < m_suspectUntil)
            return;
        m_tokens.suspect = type;
        m_suspectUntil = m_tokens.list.size() + reach;
    }

    Token readDict(Ref type) { return holder({.kind = Kind::Dict, .type = type}, 2 * readCount()); }

    static Shape shapeOf(Ref size)
    {
        std::optional<Shape> shape = shapeIn(size->kind == Kind::Tuple ? size->items : Refs{size});
        if (!shape)
            throwMisplaced("an array's size");
        return std::move(*shape);
    }

    Token readArray(std::size_t slot)
    {
        Ref first = readWhole();
        const bool isOfBytes = first->kind == Kind::Bits || first->kind == Kind::Tuple; // Their type is left out.
        Shape shape = shapeOf(isOfBytes ? first : readWhole());
        m_tokens.landmarks += first->kind == Kind::Type ? 1 : 0;
        return inSlot(slot, readElements(isOfBytes ? typeFor(m_graph, DType::UInt8) : first, std::move(shape)));
    }

    Token readElements(Ref type, Shape shape)
    {
        const std::uint64_t count = elementCount(shape);
        const std::optional<std::uint64_t> size = elementSizeOf(type, count);
        if (!size) {
            const Elements* elements = m_graph.keep(Elements{.shape = std::move(shape)});
            return holder({.kind = Kind::Array, .type = type, .elements = elements}, count);
        }
        if (dtypeOf(type) == DType::Bool) {
            Storage storage = skipBoolRuns(m_file, m_cursor, count, m_graph.stopToken());
            return {bufferOf(m_graph, type, std::move(shape), std::move(storage), nullptr)};
        }

        const ByteRange range = {m_cursor.position(), checkedMultiply(count, *size)};
        const Finding* cut = nullptr;
        if (!m_file->contains(range)) {
            m_tokens.end = checkedAdd(range.offset, range.size);
            m_tokens.endsWithinNumbers = dtypeOf(type) != DType::Unknown;
            cut = m_contents.noteCut(m_tokens.end, m_file->size());
        }
        m_cursor.skip(std::min(range.size, m_cursor.remaining()));
        return {bufferOf(m_graph, type, std::move(shape), Storage::at(m_file, range), cut)};
    }

    /// Empty where the elements are values of their own.
    std::optional<std::uint64_t> elementSizeOf(Ref type, std::uint64_t count)
    {
        if (const auto known = m_elementSizes.find(type); known != m_elementSizes.end())
            return known->second;
        if (isBoxed(m_graph, type))
            return m_elementSizes[type];
        if (const std::optional<std::uint64_t> size = bitsSizeOf(m_graph, type))
            return m_elementSizes[type] = size;
        if (count == 0)
            return std::nullopt;

        const unsigned answer = answerTo("Elements at " + std::to_string(m_cursor.position()), largestElement + 3);
        if (answer > 1) {
            suspect(type, limits::objects.most);
            return m_elementSizes[type] = answer - 2;
        }
        if (answer == 0 && !startsLikeElement() && !m_cursor.atEnd()) {
            suspect(type, limits::objects.most);
            throwMisplaced("an element");
        }
        return m_elementSizes[type];
    }

    /// Raw bytes pass for many kinds of value, but seldom for an object with its type.
    bool startsLikeElement()
    {
        if (nextIs(Tag::Object, Tag::MutableObject))
            return tagAhead(1) == Tag::ShortBackref || tagAhead(1) == Tag::Backref || tagAhead(1) == Tag::DataType;
        return nextIs(Tag::Tuple, Tag::ShortBackref, Tag::Undefined);
    }

    SharedBytes m_file;
    Cursor m_cursor;
    Contents& m_contents;
    Graph& m_graph;
    const Answers& m_answers;
    Tokens m_tokens;
    Refs m_slots;
    unsigned m_version = 0;
    std::uint64_t m_wordSize = 8;
    std::unordered_set<std::string> m_asked;
    std::unordered_map<std::string, bool> m_hasParameters;
    std::unordered_map<Ref, std::optional<std::uint64_t>> m_elementSizes;
    std::unordered_map<const Object*, std::vector<std::uint32_t>> m_fieldCounts;
    std::map<std::pair<Ref, std::size_t>, const Fields*> m_fields;
    std::size_t m_suspectUntil = 0;
    std::size_t m_depth = 0;
    std::size_t m_unionAllDepth = 0;
};

} // namespace

Tokens readTokens(const SharedBytes& file, Contents& contents, const Answers& answers)
{
    return Lexer(file, contents, answers).read();
}

} // namespace ckpt::jls
