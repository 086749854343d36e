#include "model/gpu/worker/service.h"

#include "model/gpu/worker/explanations.h"
#include "model/io/worker_process.h"

#include <cstdio>

namespace ckpt::gpu {

Answer Service::answer(const Request& request)
{
    try {
        switch (request.kind) {
        case Request::Kind::Count: return {.number = static_cast<std::uint64_t>(count())};
        case Request::Kind::Identify: return {.device = properties(request.target)};
        case Request::Kind::Describe: return {.device = describe(request.target)};
        case Request::Kind::Open: return {.device = open(request.target)};
        case Request::Kind::Start: start(request); break;
        case Request::Kind::Finish:
            return {.number = static_cast<std::uint64_t>(m_deviceSlots.at(request.target).stream->finish().count())};
        }
        return {};
    } catch (const CallFailed& call) {
        throw GpuError(explain(call, m_runtime));
    }
}

int Service::count()
{
    const int devices = m_runtime.deviceCount();
    if (devices == 0)
        throw GpuError(noGpu());
    return devices;
}

Device Service::properties(int index)
{
    if (const int devices = count(); index < 0 || index >= devices)
        throw GpuError(badIndex(index, devices));
    return m_runtime.properties(index);
}

Device Service::describe(int index)
{
    Device device = properties(index);
    try {
        device.freeBytes = m_runtime.select(index);
    } catch (const CallFailed& call) {
        device.unavailableReason = explain(call, m_runtime).message; // One full GPU must not hide the others.
    }
    return device;
}

void Service::pinStaging()
{
    try {
        m_runtime.pin(std::as_writable_bytes(std::span(m_staging)));
    } catch (const CallFailed&) { // NOLINT(bugprone-empty-catch)
        // Some containers and virtual machines forbid it. CUDA then copies through a buffer of its own, more slowly.
    }
}

Device Service::open(int index)
{
    assert(m_deviceSlots.empty());
    Device device = properties(index);
    device.freeBytes = m_runtime.select(index);
    pinStaging();
    while (m_deviceSlots.size() < m_staging.size()) {
        m_deviceSlots.push_back({m_runtime.createStream(),
                                 static_cast<std::byte*>(m_runtime.allocate(sizeof(Slot::sent))),
                                 static_cast<Piece*>(m_runtime.allocate(sizeof(Slot::pieces))),
                                 static_cast<Digest*>(m_runtime.allocate(sizeof(Slot::digests)))});
    }
    return device;
}

void Service::start(const Request& request)
{
    assert(request.pieces > 0 && request.pieces <= mostPiecesInBatch && request.bytes <= batchBytes);
    const DeviceSlot& onDevice = m_deviceSlots.at(request.target);
    Slot& slot = m_staging.at(request.target);
    Stream& stream = *onDevice.stream;

    stream.upload(onDevice.pieces, std::as_bytes(std::span(slot.pieces).first(request.pieces)));
    stream.startClock();
    stream.upload(onDevice.batch, std::span(slot.sent).first(request.bytes));
    stream.stopClock();
    stream.digest(onDevice.pieces, request.pieces, onDevice.batch, onDevice.digests);
    stream.download(std::as_writable_bytes(std::span(slot.digests).first(request.pieces)), onDevice.digests);
    stream.download(std::span(slot.returned).first(request.bytes), onDevice.batch);
}

int serveParent(Runtime& runtime)
try {
    Channel parent = channelToParent();
    const SharedMemory memory = memorySharedByParent();
    Service service(runtime, stagingIn(memory.bytes()));
    while (const std::optional<Request> request = parent.receive<Request>()) {
        try {
            parent.send<Reply>(service.answer(*request));
        } catch (const GpuError& error) {
            parent.send<Reply>(Failure::from(error));
        }
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\nThis worker is for checkpoint-cli and checkpoint-browser to start.\n", error.what());
    return 2;
}

} // namespace ckpt::gpu
