#include "model/layouts/orbax/ocdbt.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/compression/decoder.h"
#include "model/core/finding.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::layouts::ocdbt {
namespace {

constexpr std::string_view manifestMagic = "\x0C\xDB\x3A\x2A";
constexpr std::string_view nodeMagic = "\x0C\xDB\x20\xDE";

void require(bool holds)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, "The index of the arrays is damaged.");
}

std::uint64_t readVarint(Cursor& cursor)
{
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        require(shift < 64);
        const auto byte = cursor.read<std::uint8_t>();
        number |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80)
            return number;
    }
}

/// Tables are stored by columns: one field of every row, then the next field.
std::vector<std::uint64_t> readColumn(Cursor& cursor, std::uint64_t count)
{
    std::vector<std::uint64_t> column(count);
    std::ranges::generate(column, [&] { return readVarint(cursor); });
    return column;
}

/// How much each name shares with the one before it. The first has no such number.
std::vector<std::uint64_t> readSharedLengths(Cursor& cursor, std::uint64_t count)
{
    std::vector<std::uint64_t> column = readColumn(cursor, std::max<std::uint64_t>(count, 1) - 1);
    column.insert(column.begin(), 0);
    return column;
}

void skipConfiguration(Cursor& cursor)
{
    constexpr std::uint64_t uuidSize = 16;
    cursor.skip(uuidSize);
    if (readVarint(cursor) != 0)
        throw Error(ErrorKind::Unsupported, "This OCDBT database has numbered manifests, which Orbax does not write.");
    readColumn(cursor, 2); // The largest inline value and the largest node.
    cursor.skip(1);        // The arity of the tree of versions.
    if (readVarint(cursor) != 0)
        cursor.skip(sizeof(std::int32_t)); // The level of zstd.
}

} // namespace

SharedBytes Parser::bodyOf(const SharedBytes& encoded, std::string_view magic)
{
    Cursor cursor(*encoded);
    require(cursor.readText(magic.size()) == magic);
    const auto length = cursor.read<std::uint64_t>();
    if (length > encoded->size())
        throw Error(ErrorKind::Truncated, Finding::cutShort(length, encoded->size()).message);
    require(length == encoded->size());
    limits::headerBytes.enforce(length);
    const std::uint64_t version = readVarint(cursor);
    const std::uint64_t compression = readVarint(cursor);
    require(cursor.remaining() >= sizeof(std::uint32_t));

    const std::uint64_t end = length - sizeof(std::uint32_t);
    const Bytes whole = encoded->read({0, length});
    if (crc32cOf(ByteSpan(whole).first(end)) != load<std::uint32_t>(whole, end))
        throw Error(ErrorKind::BadChecksum, "The index of the arrays fails its CRC-32C checksum.");
    if (version != 0 || compression > 1)
        throw Error(ErrorKind::Unsupported, "This OCDBT database is of a later version than is read here.");
    m_bytes.spend(length);
    SharedBytes stored = slice(encoded, {cursor.position(), end - cursor.position()});
    if (compression == 0)
        return stored;

    const std::unique_ptr<Decoder> decoder = Decoder::create(Compression::Zstd, stored);
    Bytes body;
    for (Bytes block(64 * kibibyte); !block.empty();) {
        block.resize(decoder->decode(block));
        m_bytes.spend(block.size());
        body.insert(body.end(), block.begin(), block.end());
    }
    return inMemory(std::move(body));
}

std::uint64_t Parser::readCount(Cursor& cursor)
{
    const std::uint64_t count = readVarint(cursor);
    require(count <= cursor.remaining());
    m_rows.spend(count);
    return count;
}

std::vector<std::string> Parser::readNames(Cursor& cursor, const Column& shared, const Column& lengths,
                                           const std::string& prefix)
{
    std::vector<std::string> names(lengths.size());
    std::string name;
    for (std::size_t i = 0; i < names.size(); ++i) {
        require(shared[i] <= name.size());
        name.resize(shared[i]);
        name += asText(cursor.take(lengths[i]));
        m_names.spend(prefix.size() + name.size());
        names[i] = prefix + name;
    }
    return names;
}

std::vector<Parser::DataPath> Parser::readFileTable(Cursor& cursor, const std::string& basePath)
{
    const std::uint64_t count = readCount(cursor);
    const Column shared = readSharedLengths(cursor, count);
    const Column lengths = readColumn(cursor, count);
    const Column baseLengths = readColumn(cursor, count);
    std::vector<std::string> paths = readNames(cursor, shared, lengths, basePath);
    std::vector<DataPath> files(count);
    for (std::size_t i = 0; i < count; ++i) {
        require(baseLengths[i] <= paths[i].size() - basePath.size());
        files[i] = {std::move(paths[i]), basePath.size() + baseLengths[i]};
    }
    return files;
}

const Parser::DataPath& Parser::pick(std::span<const DataPath> files, std::uint64_t index)
{
    require(index < files.size());
    m_names.spend(files[index].path.size());
    return files[index];
}

std::vector<Child> Parser::readChildren(Cursor& cursor, std::span<const DataPath> files, std::uint64_t count)
{
    const Column ids = readColumn(cursor, count);
    const Column offsets = readColumn(cursor, count);
    const Column sizes = readColumn(cursor, count);
    std::vector<Child> children(count);
    for (std::size_t i = 0; i < count; ++i) {
        const DataPath& file = pick(files, ids[i]);
        children[i] = {{file.path, {offsets[i], sizes[i]}}, file.path.substr(0, file.baseLength)};
    }
    return children;
}

void Parser::readEntries(Cursor& cursor, const SharedBytes& body, std::span<const DataPath> files,
                         std::vector<std::string> keys, TreeNode& node)
{
    const Column sizes = readColumn(cursor, keys.size());
    const Column kinds = readColumn(cursor, keys.size());
    const Column ids = readColumn(cursor, std::ranges::count(kinds, 1));
    const Column offsets = readColumn(cursor, ids.size());
    node.entries.reserve(keys.size());
    for (std::size_t i = 0, indirect = 0; i < keys.size(); indirect += kinds[i++]) {
        require(kinds[i] <= 1);
        node.entries.emplace_back(std::move(keys[i]),
                                  kinds[i] == 0
                                      ? Location{.range = cursor.skip(sizes[i]), .node = body}
                                      : Location{pick(files, ids[indirect]).path, {offsets[indirect], sizes[i]}});
    }
}

std::optional<Child> Parser::parseManifest(const SharedBytes& manifest, const std::string& folder)
{
    const SharedBytes body = bodyOf(manifest, manifestMagic);
    Cursor cursor(*body);
    skipConfiguration(cursor);
    const std::vector<DataPath> files = readFileTable(cursor, folder);
    const std::uint64_t versions = readCount(cursor);
    require(versions > 0);
    readColumn(cursor, versions); // Their numbers, in rising order.
    cursor.skip(versions);        // The heights of their roots, which the roots state too.
    Child root = std::move(readChildren(cursor, files, versions).back());
    return root.location.range.offset == UINT64_MAX ? std::nullopt : std::optional(std::move(root));
}

TreeNode Parser::parseNode(const SharedBytes& encoded, const Child& self)
{
    const SharedBytes body = bodyOf(encoded, nodeMagic);
    Cursor cursor(*body);
    TreeNode node = {.height = cursor.read<std::uint8_t>()};
    const std::vector<DataPath> files = readFileTable(cursor, self.basePath);
    const std::uint64_t count = readCount(cursor);
    const Column shared = readSharedLengths(cursor, count);
    const Column lengths = readColumn(cursor, count);
    const Column commonLengths = readColumn(cursor, node.height > 0 ? count : 0);
    std::vector<std::string> keys = readNames(cursor, shared, lengths, self.keyPrefix);
    if (node.height == 0) {
        readEntries(cursor, body, files, std::move(keys), node);
        return node;
    }

    // A child's keys leave out what they all have in common, which is a part of the first.
    node.children = readChildren(cursor, files, count);
    for (std::size_t i = 0; i < count; ++i) {
        require(commonLengths[i] <= keys[i].size() - self.keyPrefix.size());
        node.children[i].keyPrefix = keys[i].substr(0, self.keyPrefix.size() + commonLengths[i]);
    }
    return node;
}

} // namespace ckpt::layouts::ocdbt
