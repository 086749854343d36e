#include "model/layouts/assembly/layout.h"

/// NAME.onnx with NAME.onnx.data or NAME.onnx_data. The model finds its data files by itself, whatever they are called.
/// Those with the usual names also lead back to it, and are watched with it.
namespace ckpt::layouts {
namespace {

/// Empty for a file that is not named like a model's data.
std::string modelOfData(std::string_view name)
{
    constexpr std::string_view extension = ".onnx";
    const std::size_t at = name.rfind(extension);
    if (at == std::string_view::npos)
        return {};
    const std::string_view rest = name.substr(at + extension.size());
    const bool isData = rest.starts_with(".data") || rest.starts_with("_data");
    return isData && rest.find_first_not_of("_0123456789", 5) == std::string_view::npos
               ? std::string(name.substr(0, at + extension.size()))
               : std::string();
}

std::vector<Save> findOnnxData(const Listing& listing)
{
    return savesByOwner(listing, modelOfData);
}

void readOnnxData(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("onnx", "ONNX", ".pt");
    const Part& model = assembly.addFile(place, save.files.front());
    for (const Property& property : model.content ? model.content->properties() : std::span<const Property>())
        assembly.builder().addProperty(property.name, property.value);
}

} // namespace

constexpr Layout onnxLayout = {findOnnxData, readOnnxData,
                               [](std::string_view name) { return !modelOfData(name).empty(); }};

} // namespace ckpt::layouts
