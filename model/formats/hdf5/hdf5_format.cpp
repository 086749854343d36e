#include "model/formats/hdf5/hdf5_format.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/hdf5/superblock.h"
#include "model/formats/hdf5/trees.h"

#include <algorithm>

namespace ckpt::hdf5 {
namespace {

constexpr std::string_view jldSignature = "Julia data file (HDF5), version ";

/// JLD stopped at version 0.1.3. Early JLD2 files have the same words and version 0.2.0.
bool recognisesJld(const Input& input)
{
    const std::string_view head = input.head();
    return head.starts_with(jldSignature) && (head.substr(jldSignature.size()).starts_with("0.0.") ||
                                              head.substr(jldSignature.size()).starts_with("0.1."));
}

/// `searched` is the file or its start.
bool hasSuperblock(const Input& input, const ByteSource& searched)
{
    // JLD2 is HDF5 too, but has its own reader. And the first member of a tar lies where a user block would end.
    const std::string_view head = input.head();
    const bool isJulia = head.starts_with("HDF5-based Julia") || head.starts_with(jldSignature);
    const bool isTar = head.size() > 512 && head.substr(257, 5) == "ustar";
    return !isJulia && !isTar && Superblock::find(searched);
}

bool recognises(const Input& input)
{
    return hasSuperblock(input, *textInMemory(input.head()));
}

/// Runs `addTree`, and gives a failure at the very top the same cause as one further down.
template <typename AddTree>
void readWith(const Input& input, CheckpointBuilder& builder, FormatInfo info, AddTree addTree)
{
    builder.setFormat(info);
    Catalog catalog({input.bytes}, builder);
    try {
        addTree(catalog, info);
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        builder.report(catalog.findingFor(error));
    }
    info.checksumsValues = catalog.checksumsAllValues();
    builder.setFormat(info);
}

void read(const Input& input, CheckpointBuilder& builder)
{
    readWith(input, builder, {.id = "hdf5", .name = "HDF5"}, [](Catalog& catalog, FormatInfo& info) {
        if (addPlainTree(catalog))
            info.name = "Keras (HDF5)";
    });
}

void readJld(const Input& input, CheckpointBuilder& builder)
{
    const std::string_view version = input.head().substr(jldSignature.size(), 16);
    builder.addProperty("JLD format", printable(version.substr(0, version.find('\0'))));
    readWith(input, builder, {.id = "jld", .name = "JLD", .conventions = juliaConventions},
             [](Catalog& catalog, FormatInfo& /*info*/) { addJldTree(catalog); });
}

/// Keras 3 takes a file whose name ends in .weights.h5 for its own, and any other .h5 file for one of Keras 2.
std::string kerasNameWarning(const Checkpoint& source, const std::string& target)
{
    const auto has = [&](std::string_view name) {
        return std::ranges::any_of(source.children(rootNode),
                                   [&](NodeId id) { return source.node(id).name.text == name; });
    };
    const bool isNamedAsWeights = target.ends_with(".weights.h5");
    if (isNamedAsWeights && (has("model_weights") || has("layer_names")))
        return "Keras 3 will not load the new file under a name that ends in .weights.h5, because it has the layout of "
               "Keras 2. End the name in .h5 alone.";
    if (!isNamedAsWeights && has("vars") && isAmong(extensionOf(target), {".h5", ".hdf5"}))
        return "Keras will load the new file only under a name that ends in .weights.h5.";
    return {};
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "HDF5",
                               .extensions = {".h5", ".hdf5"},
                               .recognises = recognises,
                               .read = read,
                               .edit = copyIfUnchanged,
                               .write = write,
                               .writesAttributes = true,
                               .complete = complete,
                               .nameWarning = kerasNameWarning};
    return row;
}

bool followsLargeUserBlock(const Input& input)
{
    return hasSuperblock(input, *input.bytes);
}

const Format& jldFormat()
{
    static const Format row = {.name = "JLD",
                               .extensions = {".jld"},
                               .recognises = recognisesJld,
                               .read = readJld,
                               .edit = copyIfUnchanged,
                               .complete = complete,
                               .typesFollowValues = true};
    return row;
}

} // namespace ckpt::hdf5
