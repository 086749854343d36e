#pragma once

#include "model/core/manifest.h"
#include "model/core/remedy.h"
#include "model/core/totals.h"
#include "model/io/paths.h"

#include <array>

/// The plain values with which a front end asks for an export and is answered. Nothing here touches the disk.
namespace ckpt {

struct DeviceUse {
    Placement device;
    Totals totals{}; ///< No tensors, where only another kind of object names the device.
};

/// Every recorded device, then the CPU if a tensor is there.
std::vector<DeviceUse> deviceUses(const Manifest& checkpoint);

/// What a wrapper such as DataParallel or torch.compile put before the names: "module.", "_orig_mod.". May be empty.
std::string wrapperPrefix(const Manifest& checkpoint);

struct FileType {
    std::string_view name;
    std::vector<std::string_view> extensions; ///< With their dots; the usual one first.
    bool holdsOneTensor = false;
};

inline constexpr std::array exportDTypes = {DType::Float32, DType::BFloat16, DType::Float16};

struct ExportRequest {
    /// Its extension picks the format; an unknown or unchanged one keeps the source's.
    std::string target{};
    DeviceMap devices = DeviceMap::allToCpu();

    /// The path of a checkpoint that gives values to lost tensors, and a cut file all that it lacks.
    std::string donor{};
    std::vector<FileStamp> donorStamps{}; ///< From a preview. The export is refused if the donor has changed since.
    bool dropLost = false;                ///< Tensors that stay lost are left out.
    bool weightsOnly = false;
    std::string stripPrefix{};
    std::optional<DType> dtype{}; ///< For floating-point weights, one of `exportDTypes`. It unpacks quantized ones.
    NodeId subtree = rootNode;    ///< A group, or one tensor.
    std::vector<NodeId> only{};   ///< Of that group, only these entries and the groups above them. Empty for all.
    bool replaceTarget = false;

    /// Of a folder, only the weights under their framework's keys. The export sets it for a target that holds no more.
    bool leavesTrainingState = false;

    bool coversWholeFile() const { return subtree == rootNode && only.empty(); }
};

/// What an export will do, in the user's terms.
struct ExportPreview {
    struct Move {
        DeviceUse from;
        Placement to;
    };

    struct Fill {
        std::string path;
        std::string donorPath;
    };

    /// Why the result may not load, or may not be trusted. The last sentence offers the remedies.
    struct Warning {
        std::string message;
        std::vector<Remedy> remedies{};
    };

    std::string formatName{};
    std::uint64_t size = 0; ///< Roughly.
    std::vector<Move> moves{};
    std::vector<Fill> fills{};
    std::vector<std::string> filledValues{}; ///< The paths of plain values that a donor gives.
    std::vector<std::string> dropped{};
    std::vector<std::string> notes{}; ///< Whole sentences, such as that nothing moves.
    std::vector<Warning> warnings{};
    std::vector<FileStamp> donorStamps{};

    /// Whether the result is the source in another form, with nothing to beware of.
    bool isFaithful() const { return fills.empty() && filledValues.empty() && dropped.empty() && warnings.empty(); }
};

} // namespace ckpt
