#pragma once

#include "model/analysis/scan/scan.h"
#include "model/export/export_request.h"

namespace ckpt {

/// An export that has been checked and planned, and has written nothing that stays. Both steps use the disk, so they
/// belong in a job.
class Export {
public:
    /// Throws `ErrorKind::Refused` if it cannot be done as asked. `Failure::from` gives the remedies.
    /// `known` saves checking the source's checksums again, if it is a complete scan.
    Export(SharedCheckpoint source, ExportRequest request, const Execution& execution = {},
           const ScanResults& known = {});
    Export(Export&&) noexcept;
    ~Export();

    const ExportPreview& preview() const;

    /// Writes to a temporary file, reads it back, compares every tensor with its source, and only then gives it its
    /// name. If this throws, the source and any earlier target are as they were. Call it once.
    void run(const Execution& execution = {}, const ProgressCallback& onProgress = {});

private:
    struct Plan;
    std::unique_ptr<Plan> m_plan;
};

} // namespace ckpt
