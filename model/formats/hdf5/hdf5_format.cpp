#include "model/formats/hdf5/hdf5_format.h"

#include "model/core/text.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/hdf5/superblock.h"
#include "model/formats/hdf5/trees.h"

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

bool recognises(const Input& input)
{
    // JLD2 is HDF5 too, but has its own reader. And the first member of a tar lies where a user block would end.
    const std::string_view head = input.head();
    const bool isJulia = head.starts_with("HDF5-based Julia") || head.starts_with(jldSignature);
    const bool isTar = head.size() > 512 && head.substr(257, 5) == "ustar";
    return !isJulia && !isTar && Superblock::find(*input.bytes);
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
    readWith(input, builder, {.id = "jld", .name = "JLD", .language = Language::Julia},
             [](Catalog& catalog, FormatInfo& /*info*/) { addJldTree(catalog); });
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
                               .complete = complete};
    return row;
}

const Format& jldFormat()
{
    static const Format row = {.name = "JLD",
                               .extensions = {".jld"},
                               .recognises = recognisesJld,
                               .read = readJld,
                               .edit = copyIfUnchanged,
                               .complete = complete};
    return row;
}

} // namespace ckpt::hdf5
