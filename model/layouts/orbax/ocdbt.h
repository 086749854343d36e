#pragma once

#include "model/core/limits.h"
#include "model/io/cursor.h"

#include <optional>

/// TensorStore's database: a manifest names the root of a B-tree, whose leaves hold small values and locate large ones.
namespace ckpt::layouts::ocdbt {

constexpr std::string_view manifestName = "manifest.ocdbt";

struct Location {
    std::string file{};
    ByteRange range{};
    SharedBytes node{}; ///< In place of a file, for a value that lies in its leaf.
};

struct Child {
    Location location{};
    std::string basePath{};  ///< What the names of all files below it start with.
    std::string keyPrefix{}; ///< The same for keys.
};

struct TreeNode {
    std::uint8_t height = 0;
    std::vector<Child> children{};
    std::vector<std::pair<std::string, Location>> entries{};
};

/// One parser holds a whole database to the limits, however often its nodes name each other. It throws for damage.
class Parser {
public:
    /// The root of the latest version. Empty if that has no keys.
    std::optional<Child> parseManifest(const SharedBytes& manifest, const std::string& folder);

    TreeNode parseNode(const SharedBytes& encoded, const Child& self);

private:
    using Column = std::vector<std::uint64_t>;

    struct DataPath {
        std::string path;
        std::size_t baseLength;
    };

    SharedBytes bodyOf(const SharedBytes& encoded, std::string_view magic);
    std::uint64_t readCount(Cursor& cursor);
    std::vector<std::string> readNames(Cursor& cursor, const Column& shared, const Column& lengths,
                                       const std::string& prefix);
    std::vector<DataPath> readFileTable(Cursor& cursor, const std::string& basePath);
    const DataPath& pick(std::span<const DataPath> files, std::uint64_t index);
    std::vector<Child> readChildren(Cursor& cursor, std::span<const DataPath> files, std::uint64_t count);
    void readEntries(Cursor& cursor, const SharedBytes& body, std::span<const DataPath> files,
                     std::vector<std::string> keys, TreeNode& node);

    Budget m_bytes{limits::textBytes};
    Budget m_names{limits::textBytes};
    Budget m_rows{limits::pieces};
};

} // namespace ckpt::layouts::ocdbt
