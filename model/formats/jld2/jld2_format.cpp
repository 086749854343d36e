#include "model/formats/jld2/jld2_format.h"

#include "model/formats/jld2/reader.h"

namespace ckpt::jld2 {
namespace {

bool recognises(const Input& input)
{
    return looksLikeJld2(input.head());
}

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "jld2", .name = "JLD2", .language = Language::Julia});
    ReadFile file(input.bytes, builder.stopToken());
    julia::buildTree(file.contents(), builder);
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "JLD2", .extensions = {".jld2"}, .recognises = recognises, .read = read};
    return row;
}

} // namespace ckpt::jld2
