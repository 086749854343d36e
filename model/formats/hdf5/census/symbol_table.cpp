#include "model/formats/hdf5/census/indexes.h"

namespace ckpt::hdf5::census {
namespace {

constexpr std::uint64_t nodePrefixSize = 8; ///< The signature, two single bytes, and the number of entries.

/// The entries of a node, after `lead` bytes that do not matter here.
ByteSpan entriesOf(Records& records, std::uint64_t node, std::string_view signature, std::uint64_t lead,
                   std::uint64_t entrySize)
{
    const auto count = load<std::uint16_t>(records.readSigned(node, signature, 4), 2);
    return records.read(node + nodePrefixSize + lead, count * entrySize);
}

/// The tree's leaves, which hold the symbols.
std::vector<std::uint64_t> symbolNodesOf(Records& records, std::uint64_t tree)
{
    std::vector<std::uint64_t> leaves;
    for (std::vector<std::uint64_t> pending = {tree}; !pending.empty();) {
        const std::uint64_t node = pending.back();
        pending.pop_back();
        const auto level = load<std::uint8_t>(records.readSigned(node, "TREE", 2), 1);
        const std::uint64_t siblings = 2 * records.addressSize();
        Cursor children(entriesOf(records, node, "TREE", siblings, records.lengthSize() + records.addressSize()));
        while (!children.atEnd()) {
            children.skip(records.lengthSize()); // The key.
            if (const std::optional<std::uint64_t> child = records.readAddress(children);
                child && records.isFirstVisit(*child))
                (level == 0 ? leaves : pending).push_back(*child);
        }
    }
    return leaves;
}

} // namespace

std::vector<std::uint64_t> symbolTableTargets(Records& records, std::uint64_t tree, Tally& tally)
{
    constexpr std::uint64_t cacheSize = 24;
    std::vector<std::uint64_t> targets;
    for (const std::uint64_t leaf : symbolNodesOf(records, tree)) {
        Cursor symbols(entriesOf(records, leaf, "SNOD", 0, records.lengthSize() + records.addressSize() + cacheSize));
        while (!symbols.atEnd()) {
            tally.addEntries(1);
            symbols.skip(records.lengthSize()); // Where its name is.
            if (const std::optional<std::uint64_t> target = records.readAddress(symbols))
                targets.push_back(*target);
            symbols.skip(cacheSize);
        }
    }
    return targets;
}

} // namespace ckpt::hdf5::census
