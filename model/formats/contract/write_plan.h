#pragma once

#include "model/io/byte_sink.h"
#include "model/values/tensor_reader.h"

#include <functional>
#include <map>
#include <set>

namespace ckpt {

/// What an export changes in a file that keeps its format. Ids are the source's; reading it again gives the same ones.
struct Edits {
    DeviceMap devices{};

    /// New values for tensors. Where the source still knows a shape, the reader's is the same.
    std::map<TensorId, TensorReader> fills{};

    /// Of those fills that are blocks of the lost tensor's own encoding, the blocks.
    std::map<TensorId, SharedBytes> packedFills{};

    /// Tensors to leave out. A dictionary loses the key; a field or a slot gets None or nothing.
    std::set<TensorId> drops{};

    /// New text for keys.
    std::map<NodeId, std::string> renames{};

    /// New plain values, of the types that the old ones have.
    std::map<NodeId, Value> values{};

    /// Entries of dictionaries that go as a whole, and every node below them.
    std::set<NodeId> removals{};

    bool onlyMovesDevices() const
    {
        return fills.empty() && drops.empty() && renames.empty() && values.empty() && removals.empty();
    }
};

/// The tensors and plain values that were taken from a file for a new one, and where each came from.
struct Extract {
    const Checkpoint& content;
    const Checkpoint& source;
    const DeviceMap& devices;        ///< It has been applied to the tensors of `content`.
    std::span<const NodeId> origins; ///< The source's node for each node of `content`. The root for a new one.

    NodeId originOf(NodeId id) const { return origins[indexOf(id)]; }
};

struct PlannedFile {
    std::string name{}; ///< A path within the output folder. Empty for an output that is one file.

    /// Runs once, in the order of the plan, while the checkpoint that it was planned from still lives.
    std::function<void(ByteSink&)> write{};

    /// The one file of an output, with these bytes.
    static PlannedFile copyOf(SharedBytes bytes);
};

/// Whatever could be refused has been by now; carrying out a plan only moves bytes.
///
/// The result is read back, and each tensor must be there under its flat name (`Manifest::flatNameOf`) with the
/// same elements. So a position keeps its number in another language: Julia's `layers[1]` is Python's `layers[1]`.
struct WritePlan {
    std::vector<PlannedFile> files{};
    std::string entry{};                       ///< In a folder, the file to read back. Empty for the folder as a whole.
    std::vector<std::string> otherInputs{};    ///< The paths of files that are copied, and are not the source's own.
    std::uint64_t size = 0;                    ///< Near enough for a progress bar.
    std::vector<std::string> notes{};          ///< Sentences about what the output does not keep.
    std::map<NodeId, std::string> flatNames{}; ///< For tensor names that the format has to change.
    std::set<TensorId> staysOnCpu{};           ///< Asked to move, but of a kind that has no device.
    std::string_view formatName{};             ///< Where an edit changes the kind of container.

    /// Makes the output one file with these bytes.
    void setFile(SharedBytes bytes);
};

/// Whether two tensors of different checkpoints are views of the very same bytes.
bool sharesValues(const Checkpoint& a, TensorId inA, const Checkpoint& b, TensorId inB);

/// Whether nothing in it is only described.
bool isPlain(const Value& value);

/// A tensor under a dotted name, for formats that have no nesting.
struct FlatTensor {
    std::string name;
    TensorId id;
};

/// Every name of every tensor. Names that collide get a suffix, which is noted in `plan`.
std::vector<FlatTensor> flattenTensors(const Checkpoint& content, WritePlan& plan);

/// For a format that stores only logical elements. Refuses the dtypes that it does not hold, by name, and notes in
/// `plan` which tensors become dense or are dequantized. Returns the size of the distinct tensors.
std::uint64_t planDenseTensors(const Checkpoint& content, std::string_view formatName, bool (*holds)(DType),
                               WritePlan& plan);

} // namespace ckpt
