#pragma once

#include "model/analysis/scan/scan.h"
#include "model/export/lost_values.h"
#include "model/export/survey.h"

namespace ckpt {

struct ExportRequest {
    /// Its extension picks the format; an unknown or unchanged one keeps the source's.
    std::string target{};
    DeviceMap devices = DeviceMap::allToCpu();

    SharedCheckpoint donor{}; ///< Lost tensors take its values, and a cut file all that it lacks.
    bool dropLost = false;    ///< Lost tensors that it does not have are left out.
    bool weightsOnly = false;
    std::string stripPrefix{};
    NodeId subtree = rootNode; ///< A group, or one tensor.
    std::string onlyPrefix{};  ///< Of that group, only the entries whose names start so, such as "encoder.".
    bool replaceTarget = false;

    bool coversWholeFile() const { return subtree == rootNode && onlyPrefix.empty(); }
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

    std::string formatName{};
    std::uint64_t size = 0; ///< Roughly.
    std::vector<Move> moves{};
    std::vector<Fill> fills{};
    std::vector<std::string> filledValues{}; ///< The paths of plain values that a donor gives.
    std::vector<std::string> dropped{};
    std::vector<std::string> notes{};    ///< Whole sentences, such as that nothing moves.
    std::vector<std::string> warnings{}; ///< Sentences about why the result may not load, or may not be trusted.

    /// Whether the result is the source in another form, with nothing to beware of.
    bool isFaithful() const { return fills.empty() && filledValues.empty() && dropped.empty() && warnings.empty(); }
};

/// An export that has been checked and planned, and has written nothing that stays. Both steps use the disk, so they
/// belong in a job.
class Export {
public:
    /// Throws `ErrorKind::Refused`, with the reason and the choices, if it cannot be done as asked.
    /// `known` saves checking the source's checksums again, if it is a complete scan.
    Export(SharedCheckpoint source, ExportRequest request, const Effort& effort = {}, const ScanResults& known = {});
    Export(Export&&) noexcept;
    ~Export();

    const ExportPreview& preview() const;

    /// Writes to a temporary file, reads it back, compares every tensor with its source, and only then gives it its
    /// name. If this throws, the source and any earlier target are as they were. Call it once.
    void run(const Effort& effort = {}, const ProgressCallback& onProgress = {});

private:
    struct Plan;
    std::unique_ptr<Plan> m_plan;
};

} // namespace ckpt
