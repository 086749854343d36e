#include "model/codecs/zip/archive.h"
#include "model/formats/contract/twins.h"
#include "model/formats/contract/zip_members.h"
#include "model/formats/hdf5/hdf5_format.h"
#include "model/formats/hdf5/trees.h"

#include <algorithm>

namespace ckpt::hdf5 {
namespace {

constexpr std::string_view weightsName = "model.weights.h5";
constexpr std::uint64_t largestInflatedWeights = 2 * gibibyte;

bool isKerasArchive(const Input& input)
{
    const std::string_view first = zip::firstName(input.head());
    if (first == "metadata.json" && input.head().find("\"keras_version\"") != std::string_view::npos)
        return true;

    // Packed again by hand, it can be in any order, and compressed.
    if (first != "metadata.json" && first != "config.json" && first != weightsName && !first.starts_with("assets/"))
        return false;
    const zip::Archive archive(input.bytes);
    return archive.find(weightsName) && archive.find("config.json");
}

/// Keras stores the member as it is. The library jumps about, so one that was compressed later is inflated up front.
Location locate(const zip::Archive& archive, const zip::Entry& weights)
{
    SharedBytes bytes = archive.open(weights);
    if (weights.method == zip::Entry::Method::Stored)
        return {std::move(bytes), weights.range.offset};
    if (bytes->size() > largestInflatedWeights)
        throw Error(ErrorKind::Unsupported,
                    "The weights in this Keras archive are compressed, and too large to read in place. Unzip it, and "
                    "open model.weights.h5.");
    return {inMemory(bytes->read({0, bytes->size()})), std::nullopt};
}

/// The scan checks a storage's CRC even where no tensor uses it.
void addChecksums(const zip::Archive& archive, CheckpointBuilder& builder)
{
    for (const zip::Entry& entry : archive.entries()) {
        if (entry.state == zip::Entry::State::Cut)
            continue;
        builder.addStorage({.bytes = archive.open(entry),
                            .size = entry.size,
                            .extent = Extent{.range = entry.range},
                            .crc32 = entry.crc32});
    }
}

void addDescriptions(const zip::Archive& archive, CheckpointBuilder& builder)
{
    for (const char* name : {"metadata.json", "config.json"}) {
        const zip::Entry* entry = archive.find(name);
        if (!entry || entry->state == zip::Entry::State::Cut)
            continue;
        const NodeId node =
            builder.addValue(rootNode, Segment::key(name), Value::ofText(std::string(asText(archive.read(*entry)))));
        builder.setRole(node, NodeRole::Metadata);
    }
}

void readKerasArchive(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "keras", .name = "Keras archive", .checksumsValues = true});
    const zip::Archive archive(input.bytes, builder.stopToken());
    if (archive.damage())
        builder.report(*archive.damage());

    if (const zip::Entry* weights = archive.find(weightsName)) {
        Catalog catalog(locate(archive, *weights), builder);
        addPlainTree(catalog);
    } else if (archive.find("model.weights.npz")) {
        throw Error(ErrorKind::Unsupported,
                    "This Keras archive keeps its weights as model.weights.npz. Unzip it, and open that.");
    } else if (!archive.damage()) {
        throw Error(ErrorKind::Malformed, "The Keras archive has no model.weights.h5.");
    }
    addDescriptions(archive, builder);
    addChecksums(archive, builder);
}

WritePlan completeArchive(const Twins& twins)
{
    const std::vector<ZipMember> own = membersOf(twins.cutBytes, twins.stop);
    std::vector<ZipMember> twin = membersOf(twins.twinBytes(), twins.stop);
    const auto ownWeights = std::ranges::find(own, weightsName, &ZipMember::name);
    if (ownWeights != own.end() && !ownWeights->isWhole) {
        // Keras finds weights by their place in the model, and not by the names that it notes beside them.
        const SharedBytes file = overlay(twins, false);
        const zip::Archive archive(twins.twinBytes(), twins.stop);
        const zip::Entry& weights = *archive.find(weightsName);
        if (!file || weights.method != zip::Entry::Method::Stored)
            twins.refuse("its weights are compressed, or are not laid out as those of the source");
        *std::ranges::find(twin, weightsName, &ZipMember::name) = {weights.name, slice(file, weights.range)};
    }
    return planZip(completeMembers(twins, own, twin));
}

} // namespace

const Format& kerasFormat()
{
    static const Format row = {.name = "Keras archive",
                               .extensions = {".keras"},
                               .recognises = isKerasArchive,
                               .read = readKerasArchive,
                               .edit = copyOrRepack,
                               .complete = completeArchive};
    return row;
}

} // namespace ckpt::hdf5
