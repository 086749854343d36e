#include "model/formats/jld2/census.h"

#include "model/codecs/julia/types.h"
#include "model/core/address_set.h"
#include "model/formats/jld2/decoder.h"
#include "model/formats/julia/plain_values.h"

#include <algorithm>
#include <utility>

namespace ckpt::jld2 {
namespace {

using namespace julia;
using Class = Datatype::Class;

/// If this many items of a list add nothing to the count, the rest are taken to be like them.
constexpr std::uint64_t sampledItems = 8;

/// What the tree makes of a compound.
enum class Role : std::uint8_t {
    Value,       ///< A type, or a complex number.
    Wrapper,     ///< What JLD2 or a hook puts around a value.
    Tuple,       ///< Its slots are entries unless all are plain.
    Pair,        ///< A key and its value are one entry.
    OrderedDict, ///< So are the items of its two lists.
    Struct,
};

Role roleOf(const Encoding& compound)
{
    const Object* type = compound.type;
    if (!type || compound.isTypeRecord() || isType(type, "Base.Complex"))
        return Role::Value;
    if (compound.writtenType || packageOf(type) == "JLD2")
        return Role::Wrapper;
    const std::string_view name = bareNameOf(type);
    if (packageOf(type) == "Core" && (name.starts_with("Union") || name == "TypeVar"))
        return Role::Value;
    if (name == "Tuple" || name == "Pair")
        return name == "Tuple" ? Role::Tuple : Role::Pair;
    return name == "OrderedDict" ? Role::OrderedDict : Role::Struct;
}

/// Each `count...` adds what lies below something, and says whether that thing is sure not to fold into a plain value.
class Census {
public:
    Census(const SharedBytes& file, const std::stop_token& stop)
        : m_contents(Library::Jld2, stop), m_decoder(file, m_contents), m_visited(file->size())
    {
    }

    Tally take()
    {
        // What `delete!` leaves behind counts only in a file that has lost its root, where it would be salvaged.
        const bool hasRoot = attempt([&] { return countObject(load<Address>(records().bytesIn(rootAddressField))); });
        if (!hasRoot) {
            records().scan(textHeaderSize + superblockSize, m_contents.graph.stopToken(), [&](Address address) {
                countObject(address);
                return m_furthest;
            });
        }
        return m_tally;
    }

private:
    Records& records() { return m_decoder.records(); }
    std::uint64_t total() const { return m_tally.entries() + m_tally.values(); }

    template <typename Step>
    static bool attempt(Step step)
    {
        try {
            return step();
        } catch (const Error& error) {
            if (!error.isDamage() && error.kind() != ErrorKind::Unsupported)
                throw;
            return false;
        }
    }

    bool countObject(Address address)
    {
        if (address == 0 || m_depth == limits::nesting.most || !m_visited.insert(address))
            return false;
        const NestingGuard guard(m_depth);
        return attempt([&] {
            const ObjectHeader header = records().headerAt(address);
            if (header.seal == ObjectHeader::Seal::Broken)
                return false;
            m_furthest = std::max(m_furthest, address);
            return header.isGroup ? countGroup(header.links) : countDataset(header);
        });
    }

    bool countGroup(const std::vector<Link>& links)
    {
        const auto isVariable = [](const Link& link) { return link.name != typesGroupName; };
        m_tally.addEntries(std::ranges::count_if(links, isVariable));
        for (const Link& link : links) {
            if (link.target && isVariable(link))
                countObject(*link.target);
        }
        return true;
    }

    bool countDataset(const ObjectHeader& header)
    {
        const bool isArray = header.dataspace.kind == Dataspace::Kind::Simple;
        if (!header.datatype || !header.layout || (!isArray && !header.datatype->committed))
            return false;
        const Encoding& encoding = m_decoder.encodingOf(*header.datatype);
        const DataLayout& layout = *header.layout;
        if (isArray && encoding.datatype->isSelfContained())
            return encoding.datatype->isNumber();
        if (encoding.isEmpty || encoding.datatype->size == 0 || !layout.isOneRun)
            return false;

        records().file()->require(layout.range); // The header of a cut file still promises all that was to follow.
        if (!layout.filters.empty())
            return isArray && countItems(elementCount(header.dataspace.shape), false);
        const Bytes bytes = records().bytesIn(layout.range);
        return isArray ? countList(encoding, bytes) : countElement(encoding, bytes);
    }

    bool countItems(std::uint64_t count, bool needEntries)
    {
        needEntries = needEntries || count >= mostFolded;
        needEntries ? m_tally.addEntries(count) : m_tally.addValues(count);
        return needEntries;
    }

    bool countList(const Encoding& encoding, ByteSpan bytes)
    {
        const bool holdsKeys = std::exchange(m_keysFollow, false);
        const std::uint64_t size = encoding.datatype->size;
        const std::uint64_t count = bytes.size() / size;
        const std::uint64_t before = total();
        bool needsEntries = false;
        for (std::uint64_t i = 0; i < count; ++i) {
            if (i == sampledItems && total() == before)
                i = count - 1;
            needsEntries |= countElement(encoding, bytes.subspan(i * size, size));
        }
        return holdsKeys || countItems(count, needsEntries);
    }

    bool countElement(const Encoding& encoding, ByteSpan bytes)
    {
        const Datatype& datatype = *encoding.datatype;
        if (bytes.size() < datatype.size)
            return false;
        if (datatype.typeClass == Class::Reference)
            return countObject(load<Address>(bytes));
        return datatype.typeClass == Class::Compound && m_depth < limits::nesting.most &&
               countCompound(encoding, bytes);
    }

    bool countCompound(const Encoding& encoding, ByteSpan bytes)
    {
        const auto [known, isNew] = m_roles.try_emplace(&encoding);
        const Role role = isNew ? known->second = roleOf(encoding) : known->second;
        if (role == Role::Value)
            return false;
        const NestingGuard guard(m_depth);
        m_contents.graph.charge(encoding.members.size());
        m_keysFollow = role == Role::OrderedDict;
        bool needsEntries = role > Role::Tuple && !encoding.fields.empty();
        for (std::size_t i = 0; i < encoding.members.size(); ++i) {
            const std::size_t offset = std::min<std::size_t>(encoding.datatype->members[i].offset, bytes.size());
            needsEntries |= countElement(*encoding.members[i], bytes.subspan(offset));
        }
        m_keysFollow = false;
        if (needsEntries && (role == Role::Tuple || role == Role::Struct))
            m_tally.addEntries(encoding.fields.size());
        return needsEntries;
    }

    // Types have to be decoded. These are apart from the real reading, so that they leave no mark on it.
    Contents m_contents;
    Decoder m_decoder;

    Tally m_tally;
    AddressSet m_visited;
    Address m_furthest = 0;
    std::unordered_map<const Encoding*, Role> m_roles;
    std::size_t m_depth = 0;
    bool m_keysFollow = false;
};

} // namespace

Tally takeCensus(const SharedBytes& file, const std::stop_token& stop)
{
    return Census(file, stop).take();
}

} // namespace ckpt::jld2
