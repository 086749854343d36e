#pragma once

#include "model/analysis/scan/scan_options.h"
#include "model/analysis/scan/scan_results.h"
#include "model/core/checkpoint.h"

#include <stop_token>

namespace ckpt {

/// The SHA-256 of those files of a checkpoint for which one is known or wanted. It follows the scan through the
/// files, so that it finds their bytes in the page cache.
class FileDigests {
public:
    /// `checkpoint` must outlive it.
    FileDigests(const Checkpoint& checkpoint, const ScanOptions& options);
    ~FileDigests();

    void advance(std::uint64_t bytes, const std::stop_token& stop);

    /// Adds the digests to `update`, with a finding for each that is not the known one.
    void finish(ScanUpdate& update, const std::stop_token& stop);

private:
    struct Pending;

    const Checkpoint& m_checkpoint;
    std::vector<Pending> m_files;
};

} // namespace ckpt
