#include "model/formats/jls/jls_format.h"

#include "model/formats/contract/plain_copy.h"
#include "model/formats/jls/parser.h"

namespace ckpt::jls {
namespace {

/// The signature, a version, a byte for the machine, and three zeros.
bool recognises(const Input& input)
{
    const std::string_view header = input.head().substr(0, headerSize);
    return header.starts_with(signature) && header.find_first_not_of('\0', 5) == std::string_view::npos;
}

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat(
        {.id = "jls", .name = "Julia Serialization", .conventions = juliaConventions, .conversionExtension = ".jld2"});
    builder.addProperty("Version", std::to_string(load<std::uint8_t>(input.bytes->read({0, headerSize}), 3)));
    julia::buildTree(*parse(input.bytes, builder.stopToken()), builder);
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "Julia Serialization",
                               .extensions = {".jls"},
                               .recognises = recognises,
                               .read = read,
                               .edit = copyIfUnchanged,
                               .complete = complete};
    return row;
}

} // namespace ckpt::jls
