#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/items/common/background_jobs.h"
#include "model/values/tensor_reader.h"

namespace ckpt {

/// A tensor that a view looks into. A view reads it only through `read`, and so never on its own thread.
struct ShownTensor {
    TensorReader reader;
    std::vector<SharedFile> files{};
    std::uint64_t firstIndex = 0;

    static ShownTensor of(const Checkpoint& checkpoint, TensorReader reader)
    {
        const std::span<const SharedFile> files = checkpoint.files();
        return {std::move(reader), {files.begin(), files.end()}, checkpoint.format().firstIndex()};
    }

    /// Runs `work(const TensorReader&, const Effort&)` in the background. It fails if a file has changed meanwhile,
    /// since what was read may then be a mixture of two saves.
    template <typename Work, typename Done>
    Job read(Work work, Done done, JobRunner::Failure failed) const
    {
        return backgroundJobs().start(
            [self = *this, work = std::move(work)](const JobContext& context) {
                auto result = work(self.reader, Effort{context.stop()});
                for (const SharedFile& file : self.files)
                    file->throwIfChanged();
                return result;
            },
            std::move(done), std::move(failed));
    }
};

} // namespace ckpt
