#include "model/formats/jld2/reader.h"

#include "model/codecs/julia/types.h"
#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/jld2/lookup3.h"

#include <algorithm>

namespace ckpt::jld2 {
namespace {

using namespace julia;

/// Until 2020 JLD2 used JLD's text, with a version of its own.
constexpr std::string_view olderSignature = "Julia data file (HDF5), version 0.2.";
constexpr std::uint64_t firstObject = textHeaderSize + superblockSize;

// Within the superblock.
constexpr std::uint64_t endAddressOffset = 28;
constexpr std::uint64_t rootAddressOffset = 36;

/// A lost array takes only itself. Anything else may have been the way to objects that are still whole.
bool mayHideObjects(const Graph& graph)
{
    return std::ranges::any_of(graph.objects(), [](const Object& object) {
        const bool isArray =
            isType(object.type, "Core.Array") && dtypeOf(parameterOf(object.type, 0)) != DType::Unknown;
        return object.kind == Kind::Lost && !isArray;
    });
}

/// A type, or the group that lists the types.
bool isBookkeeping(const Object* object)
{
    constexpr std::string_view firstTypeName = "00000001";
    const bool listsTypes =
        object->kind == Kind::Group && !object->items.empty() && object->items[0]->text == firstTypeName;
    return listsTypes || object->kind == Kind::Type;
}

} // namespace

bool looksLikeJld2(std::string_view head)
{
    if (head.starts_with(textSignature.substr(0, textSignature.find(" Data"))) || head.starts_with(olderSignature))
        return true;
    if (head.size() <= firstObject || !head.substr(firstObject).starts_with(headerSignature))
        return false;
    // The headers are written on closing, and the first object is there from the start. Or else the text is damaged.
    const std::string_view text = head.substr(0, textHeaderSize);
    return isZeros(head.substr(0, firstObject)) ||
           (text.find(std::string_view("\0 (Julia ", 9)) != std::string_view::npos && !text.starts_with("Julia data"));
}

ParsedFile::ParsedFile(const SharedBytes& file, const std::stop_token& stop)
    : m_file(file), m_contents(Library::Jld2, stop), m_decoder(file, m_contents)
{
    const std::optional<Superblock> superblock = readSuperblock();
    readTextHeader();
    Refs variables;
    if (superblock) {
        variables = readClosedFile(*superblock);
    } else {
        const std::vector<Address> found = m_decoder.records().scan(firstObject, stop);
        const Finding* cause = m_contents.noteDamage(m_contents.findings.front());
        if (cause->code == FindingCode::NeverClosed && !found.empty())
            m_decoder.blameUnwrittenBytesOn(cause, found.back());
        salvage(found, variables);
    }
    m_contents.finish(std::move(variables));
}

void ParsedFile::readTextHeader()
{
    const std::string text(asText(m_file->read({0, std::min(m_file->size(), textHeaderSize)})));
    if (text.size() < textHeaderSize || isZeros(text))
        return;
    if (!text.starts_with(textSignature) && !text.starts_with(olderSignature)) {
        m_contents.noteDamage({.code = FindingCode::Malformed,
                               .message = "The text at the start of the file is damaged, so JLD2 will not open it.",
                               .extent = Extent{.range = {0, textHeaderSize}},
                               .cure = Cure::PlainExport});
        return;
    }
    m_textHeader = text.substr(0, text.find_last_not_of('\0') + 1);
    const auto addProperty = [&](std::string name, std::string_view before) {
        const std::size_t found = text.find(before);
        if (found == std::string::npos)
            return;
        const std::string rest = text.substr(found + before.size());
        m_contents.properties.push_back({std::move(name), rest.substr(0, rest.find_first_of(std::string(" )\0", 3)))});
    };
    addProperty("Format version", "version ");
    addProperty("Julia version", "(Julia ");
}

/// Empty for a superblock that is cut, unwritten or damaged, which is then reported.
std::optional<ParsedFile::Superblock> ParsedFile::readSuperblock()
{
    if (m_file->size() < firstObject) {
        constexpr ByteRange endField = {textHeaderSize + endAddressOffset, sizeof(Address)};
        const std::uint64_t end = m_file->contains(endField) ? load<std::uint64_t>(m_file->read(endField)) : 0;
        m_contents.noteCut(std::max(end, firstObject), m_file->size());
        return std::nullopt;
    }
    const Bytes bytes = m_file->read({textHeaderSize, superblockSize});
    const ByteSpan summed = ByteSpan(bytes).first(superblockSize - checksumSize);
    if (asText(bytes).starts_with(superblockSignature) && lookup3(summed) == load<std::uint32_t>(bytes, summed.size()))
        return Superblock{.end = load<std::uint64_t>(bytes, endAddressOffset),
                          .root = load<Address>(bytes, rootAddressOffset)};

    const Extent extent = {.range = {textHeaderSize, superblockSize}};
    if (isZeros(asText(bytes)))
        m_contents.noteDamage({.code = FindingCode::NeverClosed,
                               .message =
                                   "The program that wrote this file never closed it: it was killed, or is "
                                   "still saving. JLD2 writes the names of the variables last, so they are lost.",
                               .extent = extent});
    else
        m_contents.noteDamage({.code = FindingCode::ChecksumMismatch,
                               .message = "The superblock fails its checksum, so JLD2 will not open this file.",
                               .extent = extent});
    return std::nullopt;
}

Refs ParsedFile::readClosedFile(const Superblock& superblock)
{
    const std::stop_token& stop = m_contents.graph.stopToken();
    if (superblock.end > m_file->size())
        m_decoder.blameMissingBytesOn(m_contents.noteCut(superblock.end, m_file->size()));

    const Object* root = m_decoder.objectAt(superblock.root);
    Refs variables = root->kind == Kind::Group ? root->items : Refs();
    if (root->kind == Kind::Group)
        m_rootAddress = m_topLevel.emplace_back(superblock.root);
    if (root->kind != Kind::Group && m_contents.findings.empty())
        m_contents.noteDamage({.code = FindingCode::Malformed, .message = "The root of the file is not a group."});
    inferLostTypes(m_contents.graph);
    // A cut can take a group's continuation, and with it some names, without leaving a lost object.
    if (root->kind != Kind::Group || superblock.end > m_file->size() || mayHideObjects(m_contents.graph)) {
        const std::vector<Address> found = m_decoder.records().scan(firstObject, stop);
        // A crash of the machine can leave a file its length, and zeros in place of its end.
        if (root->kind == Kind::Lost && superblock.end <= m_file->size() && !found.empty())
            m_decoder.blameUnwrittenBytesOn(root->damage, found.back());
        salvage(found, variables);
    }

    if (m_decoder.hasSkippedObjects())
        m_decoder.decodeListedTypes(superblock.root);
    if (superblock.end < m_file->size())
        readTail({superblock.end, m_file->size() - superblock.end}, variables);
    return variables;
}

/// Appending goes on from the recorded end, with an object or a heap. Any other bytes there are not this file's.
void ParsedFile::readTail(ByteRange tail, Refs& variables)
{
    const Bytes start = m_file->read({tail.offset, std::min(tail.size, heapPrefixSize)});
    const std::string_view first = asText(start).substr(std::min(asText(start).find_first_not_of('\0'), start.size()));
    std::vector<Address> found;
    if (first.empty() || first.starts_with(headerSignature) || first.starts_with(heapSignature))
        found = m_decoder.records().scan(std::max(tail.offset, firstObject), m_contents.graph.stopToken());
    if (found.empty()) {
        m_contents.findings.push_back(trailingBytes(tail.offset, tail.end(), "JLD2.jl"));
        return;
    }

    m_contents.noteDamage(
        {.code = FindingCode::InterruptedAppend,
         .message = "The file has " + counted(tail.size, "byte") +
                    " after its recorded end: a program was stopped while it appended. Julia loads only what was "
                    "there before. Anything whole that was appended is shown without its name.",
         .remedy = "Export the file to keep what was appended.",
         .extent = Extent{.range = tail}});
    const Finding unwritten = {.code = FindingCode::NeverClosed,
                               .message =
                                   "The program that appended to this file stopped before it wrote these values."};
    m_decoder.blameUnwrittenBytesOn(m_contents.graph.keep(unwritten), found.back());
    salvage(found, variables);
}

/// Adds the objects that nothing refers to. Holders come before what they hold, so fields keep their names.
void ParsedFile::salvage(const std::vector<Address>& found, Refs& variables)
{
    std::vector<std::pair<Address, Ref>> topLevel;
    std::vector<Address> groups;
    std::vector<Address> datasets;
    std::unordered_set<Address> roots;
    for (const Address address : found) {
        const ObjectHeader header = m_decoder.records().headerAt(address);
        if (header.isCommittedType()) // Its parameters are datasets too, but no variables.
            m_decoder.decodeType(address);
        else
            (header.isGroup ? groups : datasets).push_back(address);
        if (std::ranges::find(header.links, typesGroupName, &Link::name) != header.links.end())
            roots.insert(address);
    }
    for (const std::vector<Address>* addresses : {&groups, &datasets}) {
        for (const Address address : *addresses) {
            if (!m_decoder.hasDecoded(address))
                topLevel.emplace_back(address, m_decoder.objectAt(address));
        }
    }

    for (const auto& [address, object] : topLevel) {
        if (!isBookkeeping(object))
            m_topLevel.push_back(address);
        if (roots.contains(address)) {
            variables.insert(variables.end(), object->items.begin(), object->items.end());
        } else if (!m_decoder.isReferredTo(address) && !isBookkeeping(object)) {
            variables.insert(variables.end(), {m_contents.graph.inventedKey(++m_inventedNames), object});
        }
    }
}

} // namespace ckpt::jld2
