#pragma once

#include "model/gpu/protocol/messages.h"
#include "model/gpu/protocol/staging.h"
#include "model/gpu/worker/runtime.h"

namespace ckpt::gpu {

/// Carries out requests on a GPU.
class Service {
public:
    Service(Runtime& runtime, Staging& staging) : m_runtime(runtime), m_staging(staging) {}

    /// Throws a `Failure`.
    Answer answer(const Request& request);

private:
    /// A slot's counterpart on the device.
    struct Lane {
        std::unique_ptr<Stream> stream;
        std::byte* batch;
        Piece* pieces;
        Digest* digests;
    };

    int count();
    Device properties(int index);
    Device describe(int index);
    Device open(int index);
    void start(const Request& request);

    Runtime& m_runtime;
    Staging& m_staging;
    std::vector<Lane> m_lanes;
};

/// The whole life of a worker: answers its parent until that goes. Returns the exit code.
int serveParent(Runtime& runtime);

} // namespace ckpt::gpu
