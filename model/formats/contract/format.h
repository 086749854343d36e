#pragma once

#include "model/core/checkpoint_builder.h"
#include "model/formats/contract/write_plan.h"

namespace ckpt {

/// The bytes that a format is asked about.
struct Input {
    Input(SharedBytes source, std::string sourcePath)
        : bytes(std::move(source)), path(std::move(sourcePath)), m_head(bytes->readText(4 * kibibyte))
    {
    }

    SharedBytes bytes; ///< The builder's first file, or plain memory in a test.
    std::string path;  ///< For finding the files beside it, and for messages. Content decides the format, never this.

    /// Up to the first 4 KiB.
    std::string_view head() const { return m_head; }

private:
    std::string m_head;
};

constexpr Conventions juliaConventions = {.firstIndex = 1,
                                          .axisOrder = AxisOrder::ColumnMajor,
                                          .typeNamesAreComparable = false,
                                          .savesDeviceAddresses = true,
                                          .escapedInStrings = R"("\$)",
                                          .fieldAccessor = "getfield",
                                          .fieldNamesAreSymbols = true};

constexpr bool castsAnyTensor(const Manifest& /*source*/, TensorId /*id*/)
{
    return true;
}

struct Twins; // twins.h

/// One row of the table in registry.cpp. A function that a format lacks is null.
struct Format {
    std::string_view name;                    ///< For dialogs and messages.
    std::vector<std::string_view> extensions; ///< For file dialogs, and to pick an export's format. The usual is first.

    /// Whether the bytes are this format's, whole or damaged. It should look at little more than the head.
    bool (*recognises)(const Input& input) = nullptr;

    /// Sets the builder's format first, reads no tensor values, and adds what survives, with findings for the rest.
    /// If damage makes it throw, what was added so far is kept.
    void (*read)(const Input& input, CheckpointBuilder& builder) = nullptr;

    /// Plans a copy of `source` that differs only by `edits`, so that unknown objects and identity survive. Empty
    /// where that cannot be done; the export then falls back on `write`.
    std::optional<WritePlan> (*edit)(const Checkpoint& source, const Edits& edits,
                                     const std::stop_token& stop) = nullptr;

    /// Plans a new file that holds `content`, whose tensors are all `Ok`. Throws `ErrorKind::Refused`, naming the
    /// tensors, if the format cannot hold one.
    WritePlan (*write)(const Checkpoint& content) = nullptr;

    /// The same as numbered files of at most `most` bytes of values each, and their index. They are named after
    /// `fileName`, which one file would have. A larger tensor gets a file to itself.
    WritePlan (*writeShards)(const Checkpoint& content, const std::string& fileName, std::uint64_t most) = nullptr;

    /// Whether `edit` gives this tensor the dtype that was asked for. Null if it cannot cast at all.
    bool (*castsInEdit)(const Manifest& source, TensorId id) = nullptr;

    /// Whether `write` keeps a quantized weight as its arrays, where those have names.
    bool writesPackedArrays = false;

    /// Whether a file holds exactly one tensor, and no tree.
    bool holdsOneTensor = false;

    /// Whether it has no groups, and so no place for a folder's training state beside the keys of its weights.
    bool isFlat = false;

    /// Whether `write` records placements. If not, everything loads on the CPU.
    bool writesDevices = false;

    /// Whether `write` keeps the attributes below a tensor or a value. It is then given the opaque ones too.
    bool writesAttributes = false;

    /// Takes the place of the `write` of the format `rewritesAs` where the source is in this one. It reads the source
    /// again for what the tree only describes, such as a tuple as a key, so it is also given the opaque values.
    WritePlan (*rewrite)(const Extract& extract, const std::stop_token& stop) = nullptr;
    const Format& (*rewritesAs)() = nullptr;

    /// Why only a group's own code could turn it into plain containers, as a clause. Empty if nothing stands in the
    /// way.
    std::string (*obstacleIn)(const Checkpoint& source, NodeId group) = nullptr;

    /// Plans the whole file that a cut one was: what survives of it, and the rest from a twin in the same format.
    /// Throws `ErrorKind::Refused` where they do not fit. It may be null, as where every name comes before any values.
    WritePlan (*complete)(const Twins& twins) = nullptr;

    /// Whether it has no `complete` although a cut can take whole entries. Only the same save then gives those back.
    bool namesLieAmongValues = false;

    /// Whether a cut that takes a tensor's shape can also take the type of the object that holds it.
    bool typesFollowValues = false;

    /// A warning, if the framework would choose the wrong loader for `source` under the name `target`. Otherwise empty.
    std::string (*nameWarning)(const Checkpoint& source, const std::string& target) = nullptr;
};

} // namespace ckpt
