#pragma once

#include <cstdint>
#include <string_view>

namespace ckpt {

/// Which axis of an array a framework varies fastest: the last, or the first.
enum class AxisOrder : std::uint8_t { RowMajor, ColumnMajor };

/// How the framework that wrote a checkpoint counts and spells, so that we can show things as its users know them.
/// The defaults are Python's.
struct Conventions {
    std::uint64_t firstIndex = 0; ///< The number of the first element of an array or tuple.
    AxisOrder axisOrder = AxisOrder::RowMajor;

    /// False where a type's name also says where its arrays lie, and so changes when the model is only moved.
    bool typeNamesAreComparable = true;

    /// Whether an array on a device is saved as its address alone, and a number on a device as an array with no axes.
    bool savesDeviceAddresses = false;

    // For writing the path of an entry as code.
    std::string_view escapedInStrings = R"("\)";
    std::string_view fieldAccessor = "getattr"; ///< The function that gets a field whose name is no identifier.
    bool fieldNamesAreSymbols = false;
};

} // namespace ckpt
