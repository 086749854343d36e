#pragma once

#include "model/gpu/protocol/messages.h"
#include "model/gpu/protocol/staging.h"
#include "model/gpu/worker/runtime.h"

namespace ckpt::gpu {

/// Carries out requests on a GPU.
class Service {
public:
    Service(Runtime& runtime, Staging& staging) : m_runtime(runtime), m_staging(staging) {}

    /// Throws a `GpuError`.
    Answer answer(const Request& request);

private:
    /// The stream and the device memory for one slot.
    struct DeviceSlot {
        std::unique_ptr<Stream> stream;
        std::byte* batch;
        Piece* pieces;
        Digest* digests;
    };

    int count();
    Device properties(int index);
    Device describe(int index);
    void pinStaging();
    Device open(int index);
    void start(const Request& request);

    Runtime& m_runtime;
    Staging& m_staging;
    std::vector<DeviceSlot> m_deviceSlots;
};

/// A worker's main loop: answers requests until the parent closes the channel. Returns the exit code.
int serveParent(Runtime& runtime);

} // namespace ckpt::gpu
