#pragma once

#include "model/core/finding.h"
#include "model/core/limits.h"
#include "model/core/storage.h"

#include <deque>
#include <stop_token>
#include <unordered_map>
#include <unordered_set>

/// Julia's values as inert data. JLD2, BSON and .jls files are read into this graph, and the first two written from it.
namespace ckpt::julia {

struct Object;
using Ref = Object*;
using Refs = std::vector<Ref>;

enum class Kind : std::uint8_t {
    Undefined, ///< Julia's #undef.
    Lost,      ///< Taken by `damage`. It has a `type` if what holds it declares one.
    Bits,      ///< A value of a primitive `type`. Its little-endian bytes are the `text`.
    String,
    Symbol,
    Tuple,
    Struct,   ///< Named tuples and singletons too.
    Buffer,   ///< An array whose elements, of `type`, are bytes in the file. A small one may list them as `items`.
    Array,    ///< An array of `items`. Its element `type` is null where the format does not record it.
    Dict,     ///< The `items` are keys and values in turn.
    Group,    ///< Like a Dict, but the file's own: an HDF5 group or a BSON document.
    Type,     ///< Its name is the `text`, and its parameters are the `items`.
    Union,    ///< Of the types in `items`.
    Custom,   ///< A value of `type` that a serialization hook wrote as its one item.
    Document, ///< One of BSON.jl's other tagged documents, such as the code of a closure. The `text` is the tag.
    Foreign,  ///< Something in the file that is no Julia value. The `text` describes it.
};

/// How a value was spelled in the file, where a writer has to know.
enum class Form : std::uint8_t {
    Usual,
    Inline,           ///< A struct stored inside its holder, and therefore immutable.
    AsVector,         ///< A tuple, Dict or Union stored as a bare vector.
    Memory,           ///< An array that is a `Memory`.
    Packed,           ///< A type whose one item is a Buffer of its parameters.
    Abridged,         ///< A type without its free parameters or its code, so that it cannot be written.
    Invented,         ///< A key that stands in for a lost one.
    Link,             ///< A soft or external link. Its one item is the message, as a String.
    OffsetInElements, ///< A view into a GPU array's host memory.
    OffsetInBytes,
};

/// A Buffer of tuples or structs lists its elements as `items` if it has up to this many.
constexpr std::uint64_t mostListed = 1024;

struct Fields {
    std::vector<std::string> names{}; ///< Empty where only positions are known.
    std::vector<bool> omitted{};      ///< JLD2 stores nothing for a field whose type has a single value.
};

struct Elements {
    Shape shape{};

    // The rest is for buffers.
    DType dtype = DType::Unknown;
    std::uint64_t lanes = 1;  ///< How many numbers make one element, as in an array of static vectors.
    bool holdsFloats = false; ///< For an unknown dtype: whether there is anything that a scan would check.
    Storage storage{};
    std::string whyUnreadable{};         ///< Why the storage has no bytes although the file does.
    std::optional<std::size_t> origin{}; ///< Its place among the arrays that a reader knows more about.
};

struct Object {
    Kind kind = Kind::Undefined;
    Form form = Form::Usual;
    bool isInterned = false; ///< It has no identity: equal objects are this one.
    bool isPartial = false;  ///< Damage took its last items, and with them their number.
    Ref type = nullptr;
    const Fields* fields = nullptr;
    const Elements* elements = nullptr;
    const Finding* damage = nullptr;
    std::string text{};
    Refs items{};

    /// Null if there is no field of that name.
    Ref field(std::string_view name) const;
    bool hasFieldNames() const { return fields && fields->names.size() == items.size(); }
    bool omits(std::size_t item) const { return fields && item < fields->omitted.size() && fields->omitted[item]; }
};

/// Owns objects, and holds their number and size to the limits. Adding one throws once the user has cancelled.
class Graph {
public:
    explicit Graph(std::stop_token stop = {}) : m_stop(std::move(stop)) {}
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;

    const std::stop_token& stopToken() const { return m_stop; }
    std::deque<Object>& objects() { return m_objects; }
    const std::deque<Object>& objects() const { return m_objects; }

    Ref add(Object object);

    /// For values without identity, types above all. Equal ones become one, so that pointers can be compared.
    Ref intern(Object object);

    const Fields* keep(Fields fields);
    const Elements* keep(Elements elements);
    const Finding* keep(Finding damage) { return &m_damage.emplace_back(std::move(damage)); }

    /// Counts work that adds no object. Call it before allocating by a count from the file.
    void charge(std::uint64_t objects);

    Ref string(std::string text) { return intern({.kind = Kind::String, .text = std::move(text)}); }
    Ref symbol(std::string name) { return intern({.kind = Kind::Symbol, .text = std::move(name)}); }
    Ref bits(Ref type, ByteSpan bytes);
    Ref integer(std::int64_t number);
    Ref singleton(Ref type) { return intern({.kind = Kind::Struct, .type = type}); }
    Ref nothing() { return singleton(type("Core.Nothing")); }
    Ref any() { return type("Core.Any"); }

    /// The many spellings of a name in Core or Base become one.
    Ref type(std::string_view name, Refs parameters = {});

    /// "unnamed_3", for a key that damage took.
    Ref inventedKey(std::uint64_t number);

    Ref lost(const Finding* damage, Ref type = nullptr);
    bool hasLosses() const { return m_hasLosses; }

private:
    struct ByContent {
        std::size_t operator()(const Object* object) const;
        bool operator()(const Object* a, const Object* b) const;
    };

    std::stop_token m_stop;
    std::deque<Object> m_objects;
    std::deque<Fields> m_fields;
    std::deque<Elements> m_elements;
    std::deque<Finding> m_damage;
    std::unordered_set<Ref, ByContent, ByContent> m_interned;
    Budget m_work{limits::objects};
    Budget m_text{limits::textBytes};
    bool m_hasLosses = false;
};

/// The result of `convert` for each of the items, in order.
template <typename Items, typename Convert>
auto mapEach(const Items& items, Convert convert)
{
    std::vector<decltype(convert(*items.begin()))> results;
    results.reserve(items.size());
    for (const auto& item : items)
        results.push_back(convert(item));
    return results;
}

/// The values at or below `root` that are `wanted`, each once. A graph also holds objects that nothing leads to.
std::vector<const Object*> reachableFrom(const Object* root, bool (*wanted)(const Object*));

/// The objects that `isSought` picks, and whatever holds one of them as an item or as its type, however deep.
std::unordered_set<Ref> withHolders(Graph& graph, bool (*isSought)(Object&));

/// Makes one object for each key. In a cycle, making it asks for the same key again. That request gets a placeholder,
/// which is filled in afterwards.
template <typename Key>
class ObjectMemo {
public:
    explicit ObjectMemo(Graph& graph) : m_graph(graph) {}

    bool has(const Key& key) const { return m_slots.contains(key); }

    bool isFinished(const Key& key) const
    {
        const auto slot = m_slots.find(key);
        return slot != m_slots.end() && slot->second.isFinished;
    }

    template <typename Make>
    Ref get(const Key& key, Make make)
    {
        const auto [entry, isNew] = m_slots.try_emplace(key);
        Slot& slot = entry->second;
        if (!isNew)
            return slot.object ? slot.object : slot.object = m_graph.add({});

        const NestingGuard guard(m_depth);
        Ref made = make();
        if (slot.object) {
            *slot.object = *made;
            slot.object->isInterned = false;
        } else {
            slot.object = made;
        }
        slot.isFinished = true;
        return slot.object;
    }

private:
    struct Slot {
        Ref object = nullptr;
        bool isFinished = false;
    };

    Graph& m_graph;
    std::unordered_map<Key, Slot> m_slots;
    std::size_t m_depth = 0;
};

} // namespace ckpt::julia
