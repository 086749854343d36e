#include "model/formats/julia/plain_values.h"

#include "model/codecs/compression/sha256.h"
#include "model/codecs/julia/types.h"
#include "model/core/text.h"
#include "model/formats/julia/arrays.h"
#include "model/formats/julia/devices.h"
#include "model/values/element.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt::julia {
namespace {

/// A larger sequence is a group. This also stops a shared tuple from folding into an exponential value.
constexpr std::uint64_t mostFolded = 100'000;

/// A larger struct is too long a name for its entry in a dictionary.
constexpr std::size_t mostKeyFields = 64;

bool isSequence(const Object* object)
{
    return object->kind == Kind::Tuple || object->kind == Kind::Array ||
           (object->kind == Kind::Buffer && !object->items.empty());
}

bool isComplexNumber(const Object* object)
{
    return object->kind == Kind::Struct && isType(object->type, "Base.Complex") && object->items.size() == 2 &&
           object->items[0]->kind == Kind::Bits && object->items[1]->kind == Kind::Bits;
}

/// JLD2 stores an element of a Vector{Union{A, B}} as a value of each type, and a mask that says which one counts.
std::optional<std::size_t> activeSideOf(const Object* object)
{
    if (object->kind != Kind::Struct || !isType(object->type, "JLD2.InlineUnionEl"))
        return std::nullopt;
    const auto isSimple = [](const Object* item) { return item->items.empty() && item->kind != Kind::Lost; };
    const std::optional<std::int64_t> mask = integerIn(object->field("mask"));
    return mask && std::ranges::all_of(object->items, isSimple) ? std::optional(*mask == 0 ? 0U : 1U) : std::nullopt;
}

/// Structs that mean one value to their author.
bool isScalarStruct(const Object* object)
{
    return object->items.empty() || isComplexNumber(object) || activeSideOf(object) || isGpuGenerator(object) ||
           isType(object->type, "Core.UnionAll");
}

Value valueOfBits(const Object* bits)
{
    const DType dtype = dtypeOf(bits->type);
    if (dtype != DType::Unknown && bits->text.size() == sizeOf(dtype))
        return elementValue(dtype, asBytes(bits->text));
    if (isType(bits->type, "Core.Char")) { // UTF-8, from the highest byte down.
        const std::string character(bits->text.rbegin(), bits->text.rend());
        return Value::opaque("'" + character.substr(0, character.find('\0')) + "'");
    }
    std::string hex;
    for (std::size_t i = std::min<std::size_t>(bits->text.size(), 32); i-- > 0;)
        hex += fmt::format("{:02x}", static_cast<std::uint8_t>(bits->text[i]));
    return Value::opaque(displayNameOf(bits->type) + "(0x" + hex + ")");
}

std::string describe(const Object* object)
{
    switch (object->kind) {
    case Kind::Undefined: return "#undef";
    case Kind::Type: return displayNameOf(object);
    case Kind::Union: return "Union";
    case Kind::Custom: return displayNameOf(object->type) + "(" + object->items.front()->text + ")";
    case Kind::Buffer: return shapeText(object->elements->shape) + " Array{" + displayNameOf(object->type) + "}";
    case Kind::Struct: return isType(object->type, "BSON.Undef") ? "#undef" : displayNameOf(object->type);
    default: return object->text;
    }
}

Value valueOfScalar(const Object* object)
{
    if (const std::optional<std::size_t> side = activeSideOf(object)) {
        if (const Object* active = object->field(*side == 0 ? "t1" : "t2"))
            return active->kind == Kind::Tuple ? Value::ofTuple({}) : valueOfScalar(active);
        const Object* type = parameterOf(object->type, *side); // It has no data.
        return isType(type, "Core.Nothing") ? Value::none() : Value::opaque(displayNameOf(type));
    }
    switch (object->kind) {
    case Kind::Bits: return valueOfBits(object);
    case Kind::String: return Value::ofText(object->text);
    case Kind::Symbol: return Value::ofSymbol(object->text);
    default: return isNothing(object) ? Value::none() : Value::opaque(describe(object));
    }
}

} // namespace

Ref withoutHooks(Ref object)
{
    // A big number or a module is written as a String, which would mislead without its type.
    const bool isHooked = object->kind == Kind::Custom && object->items.front()->kind != Kind::String &&
                          object->items.front()->kind != Kind::Custom;
    return isHooked && !findArray(object) ? object->items.front() : object;
}

std::uint64_t PlainValues::foldedSizeOf(Ref object)
{
    object = withoutHooks(object);
    if (!isSequence(object)) {
        const bool isGroup =
            isDictionary(object) || isNamedTuple(object) || (object->kind == Kind::Struct && !isScalarStruct(object));
        return isGroup || findArray(object) ? 0 : 1;
    }

    // The entry is 0 until the end, so a sequence that holds itself is not plain.
    if (const auto [known, isNew] = m_foldedSizes.try_emplace(object, 0); !isNew)
        return known->second;
    const NestingGuard guard(m_depth);
    std::uint64_t size = 1;
    for (Ref item : object->items) {
        const std::uint64_t itemSize = foldedSizeOf(item);
        size += itemSize + withoutHooks(item)->text.size() / sizeof(Value);
        if (itemSize == 0 || size > mostFolded)
            return 0;
    }
    return m_foldedSizes[object] = size;
}

Value PlainValues::valueOf(Ref object)
{
    object = withoutHooks(object);
    if (isSequence(object) || isComplexNumber(object)) {
        m_madeBytes.spend(sizeof(Value));
        std::vector<Value> items = mapEach(object->items, [&](Ref item) { return valueOf(item); });
        const bool isList = object->kind == Kind::Array || object->kind == Kind::Buffer;
        return isList ? Value::ofList(std::move(items)) : Value::ofTuple(std::move(items));
    }
    Value value = valueOfScalar(object);
    if (object->kind == Kind::Buffer)
        value.text += digestOf(object);
    for (std::size_t i = 0; isGpuGenerator(object) && i < object->items.size(); ++i) {
        if (object->items[i]->kind == Kind::Bits) // Its seed and its counter.
            value.text += " " + valueOfBits(object->items[i]).toString();
    }
    m_madeBytes.spend(value.footprint());
    return value;
}

const std::string& PlainValues::digestOf(Ref buffer)
{
    const Storage& storage = buffer->elements->storage;
    const auto [known, isNew] = m_digests.try_emplace(buffer);
    if (isNew && storage.isWhole() && storage.size > 0)
        known->second = ", SHA-256 " + sha256Of(*storage.bytes, m_stop);
    return known->second;
}

bool PlainValues::hasText(Ref key)
{
    return isPlain(key) || (key->kind == Kind::Struct && key->items.size() <= mostKeyFields && !findArray(key) &&
                            std::ranges::all_of(key->items, [&](Ref item) { return isPlain(item); }));
}

std::string PlainValues::textOf(Ref key)
{
    if (isPlain(key))
        return valueOf(key).toString(SIZE_MAX);
    const std::vector<std::string> fields = mapEach(key->items, [&](Ref item) { return valueOf(item).toString(); });
    return displayNameOf(key->type) + "(" + join(fields, ", ") + ")";
}

} // namespace ckpt::julia
