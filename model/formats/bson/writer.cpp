#include "model/formats/bson/writer.h"

#include "model/codecs/julia/types.h"
#include "model/core/text.h"
#include "model/formats/bson/elements.h"
#include "model/io/error.h"

namespace ckpt::bson {
namespace {

using namespace julia;

/// A value without identity is spelled out at each use, as BSON.jl does, unless it is larger than this.
constexpr std::uint64_t largestRepeated = 64 * kibibyte;

/// A file with gaps where the values of its arrays go.
struct Skeleton {
    Bytes bytes;
    std::vector<std::pair<std::uint64_t, SharedBytes>> gaps;

    void write(ByteSink& sink) const
    {
        std::uint64_t done = 0;
        for (const auto& [position, values] : gaps) {
            sink.write(ByteSpan(bytes).subspan(done, position - done));
            sink.copy(*values);
            done = position;
        }
        sink.write(ByteSpan(bytes).subspan(done));
    }
};

/// BSON has types of its own for these.
std::optional<ElementType> nativeTypeOf(const Object* bits)
{
    const DType dtype = dtypeOf(bits->type);
    if (bits->text.size() != sizeOf(dtype))
        return std::nullopt;
    switch (dtype) {
    case DType::Bool: return ElementType::Boolean;
    case DType::Int32: return ElementType::Int32;
    case DType::Int64: return ElementType::Int64;
    case DType::Float64: return ElementType::Double;
    default: return std::nullopt;
    }
}

/// A type's modules and its name. A function's name starts with # and can have dots of its own.
std::vector<std::string_view> pathOf(std::string_view name)
{
    std::vector<std::string_view> path;
    for (std::size_t dot = name.find('.'); dot != std::string_view::npos && !name.starts_with('#');
         dot = name.find('.')) {
        path.push_back(name.substr(0, dot));
        name.remove_prefix(dot + 1);
    }
    path.push_back(name);
    return path;
}

class Encoder {
public:
    explicit Encoder(const Object* root)
    {
        countUses(root);
        container([&] {
            writeEntries(root);
            if (m_backrefs.empty())
                return;
            list(backrefsKey, [&] {
                for (std::size_t i = 0; i < m_backrefs.size(); ++i) // NOLINT(modernize-loop-convert): it grows.
                    writeInline(std::to_string(i), m_backrefs[i]);
            });
        });
    }

    std::uint64_t size() const { return m_out.size() + m_valueBytes; }
    Skeleton take() { return {m_out.take(), std::move(m_gaps)}; }

private:
    /// A value without identity is written out at each use, so what it holds is counted again on its second use.
    void countUses(const Object* root)
    {
        for (std::vector pending = {root}; !pending.empty();) {
            const Object* object = pending.back();
            pending.pop_back();
            if (!object || ++m_uses[object] > (object->isInterned ? 2 : 1))
                continue;
            pending.push_back(object->type);
            if (object->kind != Kind::Buffer)
                pending.insert(pending.end(), object->items.begin(), object->items.end());
        }
    }

    void begin(ElementType type, std::string_view key)
    {
        m_out.writeNumber<ElementType>(type);
        m_out.writeText(key);
        m_out.writeZeros(1);
    }

    template <typename Body>
    void container(Body body)
    {
        const NestingGuard guard(m_depth);
        limits::headerBytes.enforce(m_out.size());
        const std::uint64_t position = m_out.size();
        const std::uint64_t start = size();
        m_out.writeZeros(sizeof(std::uint32_t));
        body();
        m_out.writeZeros(1);
        const auto length = static_cast<std::uint32_t>(size() - start); // The total is checked in the end.
        m_out.overwrite(position, std::as_bytes(std::span(&length, 1)));
    }

    template <typename Body>
    void list(std::string_view key, Body body)
    {
        begin(ElementType::Array, key);
        container(body);
    }

    template <typename Body>
    void tagged(std::string_view key, std::string_view tag, Body body)
    {
        begin(ElementType::Document, key);
        container([&] {
            text("tag", tag);
            body();
        });
    }

    void text(std::string_view key, std::string_view string)
    {
        begin(ElementType::String, key);
        m_out.writeNumber<std::uint32_t>(static_cast<std::uint32_t>(string.size() + 1));
        m_out.writeText(string);
        m_out.writeZeros(1);
    }

    void integer(std::string_view key, std::uint64_t number)
    {
        begin(ElementType::Int64, key);
        m_out.writeNumber<std::uint64_t>(number);
    }

    void beginBinary(std::string_view key, std::uint64_t size)
    {
        begin(ElementType::Binary, key);
        m_out.writeNumber<std::uint32_t>(static_cast<std::uint32_t>(size));
        m_out.writeZeros(1);
    }

    void values(std::string_view key, const SharedBytes& bytes)
    {
        beginBinary(key, bytes->size());
        m_gaps.emplace_back(m_out.size(), bytes);
        m_valueBytes += bytes->size();
    }

    /// Every `step`th of the items, from the `first` on.
    void items(std::string_view key, const Refs& all, std::size_t first = 0, std::size_t step = 1)
    {
        list(key, [&] {
            for (std::size_t i = first; i < all.size(); i += step)
                write(std::to_string(i / step), all[i]);
        });
    }

    void writeEntries(const Object* group)
    {
        for (std::size_t i = 0; i + 1 < group->items.size(); i += 2)
            write(group->items[i]->text, group->items[i + 1]);
    }

    void write(std::string_view key, const Object* object)
    {
        const bool isShared = object->isInterned ? m_large.contains(object) : m_uses[object] > 1;
        if (!isShared) {
            const std::uint64_t start = size();
            writeInline(key, object);
            if (object->isInterned && size() - start > largestRepeated)
                m_large.insert(object);
            return;
        }
        const auto [number, isNew] = m_numbers.try_emplace(object, m_backrefs.size() + 1);
        const std::uint64_t ref = number->second;
        if (isNew)
            m_backrefs.push_back(object);
        tagged(key, "backref", [&] { integer("ref", ref); });
    }

    void writeInline(std::string_view key, const Object* object)
    {
        switch (object->kind) {
        case Kind::String: text(key, object->text); break;
        case Kind::Symbol: tagged(key, "symbol", [&] { text("name", object->text); }); break;
        case Kind::Tuple: tagged(key, "tuple", [&] { items("data", object->items); }); break;
        case Kind::Type: writeType(key, object); break;
        case Kind::Buffer:
        case Kind::Array: writeArray(key, object); break;
        case Kind::Bits:
        case Kind::Struct:
        case Kind::Dict: writeStruct(key, object); break;
        case Kind::Group:
            begin(ElementType::Document, key);
            container([&] { writeEntries(object); });
            break;
        case Kind::Document:
            tagged(key, object->text, [&] {
                for (std::size_t i = 0; i < object->items.size(); ++i)
                    write(object->fields->names[i], object->items[i]);
            });
            break;
        default: throw Error(ErrorKind::Refused, "The file holds a value that BSON has no form for.");
        }
    }

    void writeType(std::string_view key, const Object* type)
    {
        tagged(key, "datatype", [&] {
            list("name", [&] {
                std::size_t position = 0;
                for (const std::string_view part : pathOf(type->text))
                    text(std::to_string(position++), part);
            });
            if (type->form == Form::Packed)
                write("params", type->items.front());
            else
                items("params", type->items);
        });
    }

    void writeArray(std::string_view key, const Object* array)
    {
        const bool isVector = array->elements && array->elements->shape.size() == 1;
        const bool isBuffer = array->kind == Kind::Buffer;
        if (!array->elements || (isVector && !isBuffer && isType(array->type, "Core.Any"))) {
            items(key, array->items);
            return;
        }
        if (isVector && isType(array->type, "Core.UInt8")) {
            values(key, array->elements->storage.bytes);
            return;
        }
        tagged(key, "array", [&] {
            write("type", array->type);
            list("size", [&] {
                for (std::size_t axis = 0; axis < array->elements->shape.size(); ++axis)
                    integer(std::to_string(axis), array->elements->shape[axis]);
            });
            if (isBuffer)
                values("data", array->elements->storage.bytes);
            else
                items("data", array->items);
        });
    }

    void writeStruct(std::string_view key, const Object* object)
    {
        const std::optional<ElementType> native = object->kind == Kind::Bits ? nativeTypeOf(object) : std::nullopt;
        if (native || isNothing(object)) {
            begin(native.value_or(ElementType::Null), key);
            m_out.writeText(object->text);
            return;
        }
        tagged(key, "struct", [&] {
            write("type", object->type);
            if (object->kind == Kind::Bits) {
                beginBinary("data", object->text.size());
                m_out.writeText(object->text);
            } else if (object->kind == Kind::Dict) {
                list("data", [&] {
                    items("0", object->items, 0, 2);
                    items("1", object->items, 1, 2);
                });
            } else {
                items("data", object->items);
            }
        });
    }

    MemorySink m_out;
    std::vector<std::pair<std::uint64_t, SharedBytes>> m_gaps;
    std::uint64_t m_valueBytes = 0;
    std::unordered_map<const Object*, int> m_uses;
    std::unordered_set<const Object*> m_large;
    std::unordered_map<const Object*, std::uint64_t> m_numbers;
    std::vector<const Object*> m_backrefs;
    std::size_t m_depth = 0;
};

} // namespace

void planFile(const Object* root, WritePlan& plan)
{
    Encoder encoder(root);
    plan.size = encoder.size();
    if (plan.size > INT32_MAX)
        throw Error(ErrorKind::Refused, "A BSON file must be smaller than 2 GiB, and this one would have " +
                                            readableSize(plan.size) + ". JLD2 has no such limit.");
    plan.files.push_back({.write = [skeleton = encoder.take()](ByteSink& sink) { skeleton.write(sink); }});
}

} // namespace ckpt::bson
