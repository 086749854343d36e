#include "model/layouts/quantized/scheme.h"

namespace ckpt::layouts {
namespace {

/// Under a method that no scheme knows, whatever looks like codes must not pass for a weight.
const Scheme& unknownScheme()
{
    using enum DType;
    static const Scheme scheme = {
        .name = "unknown",
        .arrays = {"*"},
        .recognises =
            [](const Candidate& weight) {
                return !weight.method().empty() &&
                       !isAmong(weight.method(),
                                {"awq", "bitsandbytes", "compressed-tensors", "fp8", "gptq", "mxfp4"}) &&
                       weight.hasAs("*", {Int8, UInt8, Int16, UInt16, Int32, UInt32, Float8E4M3Fn, Float8E5M2}) &&
                       weight.isMatrix("*") && !mentions(weight.nameOf("*"), {"bias", "mask", "ids", "index"});
            },
        .decode = [](const Candidate& weight) -> Decoding { weight.refuseMethod(); }};
    return scheme;
}

} // namespace

std::span<const Scheme* const> allSchemes()
{
    // A weight goes to the first that recognises it.
    static const std::array schemes = {&bnb4BitScheme(), &bnb8BitScheme(), &gptOssScheme(), &awqScheme(),
                                       &gptqScheme(),    &mlxScheme(),     &fp8Scheme(),    &compressedTensorsScheme(),
                                       &unknownScheme()};
    return schemes;
}

} // namespace ckpt::layouts
