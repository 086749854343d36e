#include "model/formats/python/plain_values.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/python/paths.h"
#include "model/io/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace ckpt::python {
namespace {

constexpr std::uint64_t longestText = 16 * mebibyte;
constexpr std::uint64_t bytesPerWeight = 64;
constexpr std::uint64_t heaviest = std::uint64_t{1} << 48;

/// As Python prints bytes. No two spell the same.
std::string bytesLiteral(std::string_view bytes)
{
    std::string text = "'";
    for (const char letter : bytes) {
        if (letter == '\\' || letter == '\'')
            text += '\\';
        text += letter >= ' ' && letter <= '~' ? std::string(1, letter)
                                               : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(letter));
    }
    return text + "'";
}

/// Unlike `Value::toString`, this tells ("1, 2") from (1, 2).
std::string spelled(const Value& value)
{
    if (value.kind == Value::Kind::Text)
        return fmt::format("{:?}", value.text);
    if (!value.isSequence())
        return value.toString();
    std::vector<std::string> items(value.items.size());
    std::ranges::transform(value.items, items.begin(), spelled);
    return value.kind == Value::Kind::List ? "[" + join(items, ", ") + "]" : "(" + join(items, ", ") + ")";
}

/// Seeds and the states of random generators are the usual ones.
Value bigIntegerValue(const Object& literal)
{
    const std::string_view text = literal.text();
    std::uint64_t number = 0;
    if (literal.is(Kind::DecimalDigits)) {
        if (std::from_chars(text.begin(), text.end(), number).ec != std::errc())
            return Value::opaque(std::string(text));
    } else if (text.find_first_not_of('\0', sizeof number) == std::string_view::npos) {
        number = load<std::uint64_t>(asBytes(text));
    } else {
        std::string digits = "0x";
        for (std::size_t i = text.size(); i-- > 0;)
            digits += fmt::format("{:02x}", static_cast<std::uint8_t>(text[i]));
        return Value::opaque(std::move(digits));
    }
    return Value::ofInteger(static_cast<std::int64_t>(number), DType::UInt64);
}

/// A set is pickled in the order of its hashes, which differs from run to run.
Value setValue(std::vector<Value> items)
{
    std::vector<std::pair<std::string, Value>> labelled;
    labelled.reserve(items.size());
    for (Value& item : items) {
        std::string label = item.toString(SIZE_MAX);
        labelled.emplace_back(std::move(label), std::move(item));
    }
    std::ranges::stable_sort(labelled, naturalLess, &std::pair<std::string, Value>::first);
    std::ranges::transform(labelled, items.begin(), [](auto& each) { return std::move(each.second); });
    return Value::ofList(std::move(items));
}

} // namespace

PlainValues::PlainValues(Context& context, const Libraries& libraries)
    : m_context(context), m_libraries(libraries), m_allowance(100'000 + 2 * context.graph.weight())
{
}

std::optional<Value> PlainValues::valueOf(const Object& object)
{
    const std::uint64_t weight = weigh(object);
    const bool isSingle = object.items().empty() && !object.is(Kind::Call);
    if (weight == 0 || (weight > m_allowance && !isSingle))
        return std::nullopt;
    m_allowance -= isSingle ? 0 : weight;
    return convert(object);
}

std::uint64_t PlainValues::weigh(const Object& object)
{
    if (object.kind() < Kind::Tuple)
        return 1 + std::min(object.byteCount(), longestText) / bytesPerWeight;
    if (object.is(Kind::Dict) || object.is(Kind::PersistentId) || ownerOf(m_libraries, object))
        return 0;
    if (object.kind() >= Kind::Global && !object.is(Kind::Call))
        return object.contents() ? 0 : 1;

    // Most sequences are a few numbers, which are quicker to weigh again than to look up.
    const auto isScalar = [](const Object* item) { return item->kind() < Kind::Tuple; };
    if (object.isSequence() && object.items().size() <= 8 && std::ranges::all_of(object.items(), isScalar))
        return weighAll(object.items());

    // While it is being weighed it counts as not plain, which is right if it turns out to hold itself.
    if (const auto [known, isNew] = m_weights.try_emplace(&object, 0); !isNew)
        return known->second;
    const NestingGuard guard(m_depth);
    return m_weights[&object] = object.is(Kind::Call) ? weighCall(object) : weighAll(object.items());
}

std::uint64_t PlainValues::weighCall(const Object& call)
{
    if (const std::optional<Value> value = libraryValue(call)) {
        m_context.graph.charge(value->footprint() / sizeof(Value));
        m_allowance += value->items.size();
        return 1 + value->footprint() / sizeof(Value);
    }
    if (literalOf(call).exists())
        return weigh(literalOf(call));
    const Instance instance = Instance::of(call);
    if (instance.isMapping || instance.state->exists() || call.keywords().exists() || !call.callee().is(Kind::Global) ||
        (call.contents() && !call.contents()->effects.empty()))
        return 0;
    const std::uint64_t items = weighAll(instance.items);
    const std::uint64_t arguments = weighAll(instance.arguments);
    return items == 0 || arguments == 0 ? 0 : items + arguments;
}

std::uint64_t PlainValues::weighAll(Graph::Objects objects)
{
    m_context.graph.charge(objects.size() / 16); // Many calls can share one long tuple of arguments.
    std::uint64_t sum = 1;
    for (const Object* object : objects) {
        const std::uint64_t weight = weigh(*object);
        if (weight == 0)
            return 0;
        sum = std::min(sum + weight, heaviest);
    }
    return sum;
}

std::optional<Value> PlainValues::libraryValue(const Object& object)
{
    if (std::optional<std::string> path = pathIn(object))
        return Value::ofText(std::move(*path));
    try {
        for (Library* library : m_libraries) {
            if (std::optional<Value> value = library->valueOf(object))
                return value;
        }
        return std::nullopt;
    } catch (const Error& error) {
        m_context.builder.report(m_context.causeOf(error));
        return Value::opaque("damaged");
    }
}

Value PlainValues::convert(const Object& object)
{
    const NestingGuard guard(m_depth);
    switch (object.kind()) {
    case Kind::Bool: return Value::ofBool(object.integer() != 0);
    case Kind::Integer: return Value::ofInteger(*object.integer());
    case Kind::Real: return Value::ofReal(*object.real());
    case Kind::Text:
    case Kind::OldString: return textValue(object);
    case Kind::ByteString:
    case Kind::ByteArray: return bytesValue(object);
    case Kind::BigInteger:
    case Kind::DecimalDigits: return object.text().empty() ? largeValue("an integer", object) : bigIntegerValue(object);
    case Kind::Tuple: return Value::ofTuple(convertAll(object.items()));
    case Kind::List: return Value::ofList(convertAll(object.items()));
    case Kind::Set:
    case Kind::FrozenSet: return setValue(convertAll(object.items()));
    case Kind::Global: return Value::opaque(std::string(object.text()));
    case Kind::Extension: return Value::opaque(fmt::format("extension {}", *object.integer()));
    case Kind::OutOfBandBuffer:
        m_context.builder.report({.code = FindingCode::UnsupportedTensor,
                                  .message = "The pickle refers to buffers that its writer kept elsewhere."});
        return Value::opaque("a buffer that is not in the file");
    case Kind::Unfinished: return Value::opaque("lost");
    case Kind::Call: return convertCall(object);
    default: return Value::none();
    }
}

Value PlainValues::largeValue(std::string_view kind, const Object& literal)
{
    const auto known = m_largeValues.find(&literal);
    if (known != m_largeValues.end())
        return known->second;
    return m_largeValues[&literal] = describeLarge(kind, *literal.bytes(), m_context.builder.stopToken());
}

Value PlainValues::textValue(const Object& literal)
{
    if (literal.byteCount() <= Object::longestLoaded)
        return Value::ofText(std::string(literal.text()));
    if (literal.byteCount() > longestText)
        return largeValue("text", literal);
    return Value::ofText(literal.bytes()->readText());
}

/// The same bytes give the same value, however their protocol spells them.
Value PlainValues::bytesValue(const Object& object)
{
    const Object& literal = literalOf(object);
    if (literal.byteCount() <= Object::longestLoaded && !literal.is(Kind::Text))
        return Value::opaque("b" + bytesLiteral(literal.text()));
    const ByteSource& bytes = *m_context.payloads.of(object).bytes;
    if (bytes.size() <= Object::longestLoaded)
        return Value::opaque("b" + bytesLiteral(bytes.readText()));
    const auto [known, isNew] = m_longBytes.try_emplace(&literal);
    if (isNew) {
        m_undecodedBytes += bytes.size();
        known->second = describeLarge("bytes", bytes, m_context.builder.stopToken());
    }
    return known->second;
}

Value PlainValues::convertCall(const Object& call)
{
    if (std::optional<Value> value = libraryValue(call))
        return std::move(*value);
    if (literalOf(call).exists())
        return bytesValue(call);
    const Instance instance = Instance::of(call);
    if (instance.typeName == "set" || instance.typeName == "frozenset")
        return setValue(convertAll(instance.items));
    if (instance.isList())
        return Value::ofList(convertAll(instance.items));
    return Value::opaque(instance.typeName + spelled(Value::ofTuple(convertAll(instance.arguments))));
}

std::vector<Value> PlainValues::convertAll(Graph::Objects objects)
{
    throwIfCancelled(m_context.builder.stopToken());
    m_madeBytes.spend(objects.size() * sizeof(Value));
    std::vector<Value> values;
    values.reserve(objects.size());
    for (const Object* object : objects)
        m_madeBytes.spend(values.emplace_back(convert(*object)).text.size());
    return values;
}

} // namespace ckpt::python
