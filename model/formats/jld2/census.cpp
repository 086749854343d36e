#include "model/formats/jld2/census.h"

#include "model/codecs/julia/types.h"
#include "model/formats/jld2/decoder.h"
#include "model/formats/julia/plain_values.h"

#include <algorithm>
#include <utility>

namespace ckpt::jld2 {
namespace {

using namespace julia;

/// Heaps, and values in several chunks, are searched for the next header. A large file is not read in full for that.
constexpr std::uint64_t mostSearched = 256 * mebibyte;

/// If this many items of a list add nothing to the count, the rest are taken to be like them.
constexpr std::uint64_t sampledItems = 8;

/// What one element of a datatype is in the tree.
struct Meaning {
    bool isStruct = false;
    bool isOrderedDict = false;
    std::uint64_t fields = 0; ///< With those of the structs inside it.
};

/// The items that follow a list in the file.
struct Run {
    Address afterSample = undefinedAddress;
    Address last = 0;
    std::uint64_t countAtStart = 0;
};

/// Types, complex numbers, and what JLD2 or a hook wraps around a value, have no entries for their fields.
bool showsFields(const Encoding& encoding)
{
    const Object* type = encoding.type;
    const bool isOfTypes = encoding.isTypeRecord() || isType(type, "Core.UnionAll") || isType(type, "Core.TypeVar");
    return encoding.datatype->typeClass == Datatype::Class::Compound && type && !encoding.writtenType && !isOfTypes &&
           !isType(type, "Base.Complex") && packageOf(type) != "JLD2";
}

bool isArray(const ObjectHeader& header)
{
    return header.dataspace.kind == Dataspace::Kind::Simple;
}

class Census {
public:
    Census(const SharedBytes& file, const std::stop_token& stop)
        : m_file(*file), m_contents(Library::Jld2, stop), m_decoder(file, m_contents), m_references(*file)
    {
    }

    Tally take()
    {
        try {
            m_decoder.records().scan(textHeaderSize + superblockSize, mostSearched, m_contents.graph.stopToken(),
                                     std::bind_front(&Census::visit, this));
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Unsupported) // The decoder says so, if anything leads there.
                throw;
        }
        return m_tally;
    }

private:
    std::uint64_t total() const { return m_tally.entries() + m_tally.values(); }

    std::uint64_t visit(const ObjectHeader& header)
    {
        const bool skipsRun =
            header.extent.offset - textHeaderSize == m_run.afterSample && total() == m_run.countAtStart;
        if (skipsRun)
            return offsetOf(m_run.last);
        if (header.isGroup)
            countLinks(header.links);
        else if (const Encoding* encoding = encodingOf(header); encoding && !isArray(header))
            countScalar(meaningOf(*encoding));
        else if (encoding && !encoding->datatype->isSelfContained())
            countList(header, *encoding);
        return 0;
    }

    /// Null for what is no dataset or has no data, and for a single number or string.
    const Encoding* encodingOf(const ObjectHeader& header)
    {
        if (!header.datatype || !header.layout || (!isArray(header) && !header.datatype->committed))
            return nullptr;
        const Encoding& encoding = m_decoder.encodingOf(*header.datatype);
        return encoding.isEmpty || encoding.datatype->size == 0 ? nullptr : &encoding;
    }

    void countLinks(const std::vector<Link>& links)
    {
        const auto isVariable = [](const Link& link) { return link.name != typesGroupName; };
        if (!links.empty() && links.front().name != firstTypeName)
            m_tally.addEntries(std::ranges::count_if(links, isVariable));
    }

    void countScalar(const Meaning& meaning)
    {
        m_tally.addEntries(meaning.fields);
        m_keysFollow = m_keysFollow || meaning.isOrderedDict;
    }

    void countList(const ObjectHeader& header, const Encoding& encoding)
    {
        // The header of a cut file still promises all that was meant to follow.
        const DataLayout& layout = *header.layout;
        const bool isWhole =
            header.seal == ObjectHeader::Seal::Intact && layout.isOneRun && m_file.contains(layout.range);
        if (std::exchange(m_keysFollow, false) || !isWhole)
            return;
        const bool isRaw = layout.filters.empty();
        const std::uint64_t count =
            isRaw ? layout.range.size / encoding.datatype->size : elementCount(header.dataspace.shape);
        const bool hasReferences = isRaw && count > 0 && encoding.datatype->typeClass == Datatype::Class::Reference;

        const Meaning& meaning = meaningOf(encoding);
        if (meaning.isStruct || count >= mostFolded || (hasReferences && needsEntry(referenceIn(layout, 0))))
            m_tally.addEntries(checkedMultiply(count, 1 + meaning.fields));
        else
            m_tally.addValues(count);
        if (hasReferences && count > sampledItems)
            m_run = {referenceIn(layout, sampledItems), referenceIn(layout, count - 1), total()};
    }

    Address referenceIn(const DataLayout& list, std::uint64_t index)
    {
        m_references.seek(list.range.offset + index * sizeof(Address));
        return m_references.read<Address>();
    }

    /// One such item keeps its whole list from folding into a value.
    bool needsEntry(Address item)
    {
        const auto [known, isNew] = m_needsEntry.try_emplace(item, false); // Many lists can share one large item.
        if (!isNew || item == 0)
            return known->second;
        const ObjectHeader header = m_decoder.records().headerAt(item);
        const Encoding* encoding = encodingOf(header);
        return known->second =
                   encoding && (isArray(header) ? encoding->datatype->isNumber() : meaningOf(*encoding).isStruct);
    }

    const Meaning& meaningOf(const Encoding& encoding)
    {
        const auto [known, isNew] = m_meanings.try_emplace(&encoding);
        Meaning& meaning = known->second;
        if (!isNew || !showsFields(encoding))
            return meaning;
        const NestingGuard guard(m_depth);
        const bool isTuple = isType(encoding.type, "Core.Tuple");
        const std::string_view name = bareNameOf(encoding.type);
        meaning = {.isStruct = !isTuple, .isOrderedDict = name == "OrderedDict"};
        if (name == "Pair" || meaning.isOrderedDict) // A key and its value are one entry.
            return meaning;
        for (const Encoding* member : encoding.members)
            meaning.fields = checkedAdd(meaning.fields, meaningOf(*member).fields);
        const bool mayFold = isTuple && meaning.fields == 0;
        meaning.fields += mayFold ? 0 : encoding.fields.size();
        return meaning;
    }

    const ByteSource& m_file;

    // Types have to be decoded. These are apart from the real reading, so that they leave no mark on it.
    Contents m_contents;
    Decoder m_decoder;

    Cursor m_references;
    Tally m_tally;
    Run m_run;
    std::unordered_map<const Encoding*, Meaning> m_meanings;
    std::unordered_map<Address, bool> m_needsEntry;
    std::size_t m_depth = 0;
    bool m_keysFollow = false;
};

} // namespace

Tally takeCensus(const SharedBytes& file, const std::stop_token& stop)
{
    return Census(file, stop).take();
}

} // namespace ckpt::jld2
