#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// What the name of a file suggests, for where there is no content to go by: a target to write, or a folder to list.
namespace ckpt {

/// How strongly an extension suggests a checkpoint, from least to most.
enum class ExtensionKind : std::uint8_t {
    Unknown,
    Shared,     ///< Checkpoints use it, and so do many other files: .bin, .pkl, .zip.
    Checkpoint, ///< Of a format for checkpoints, whether or not we read it. It may hold other data: .h5, .npz.
    Model,      ///< It is rarely used for anything but a model: .pt, .safetensors.
};

/// Extensions are in lower case and have their dot, as `extensionOf` gives them.
ExtensionKind kindOfExtension(std::string_view extension);

/// Whether other programs would expect a format there that is not in our table.
bool isForeignExtension(std::string_view extension);

/// An ending of two parts that only means something whole, such as ".weights.h5". Empty if `path` has none.
std::string_view compoundExtensionOf(std::string_view path);

/// The extension that names the format. That is ".pth" for model.pth.tar, which by an old habit is a PyTorch file.
std::string formatExtensionOf(std::string_view path);

} // namespace ckpt
