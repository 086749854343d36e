#include "model/gpu/worker/service.h"

#include "model/gpu/worker/explanations.h"
#include "model/io/channel.h"
#include "model/io/shared_memory.h"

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
            return {.number = static_cast<std::uint64_t>(m_lanes.at(request.target).stream->finish().count())};
        }
        return {};
    } catch (const CallFailed& call) {
        throw explain(call, m_runtime);
    }
}

int Service::count()
{
    const int devices = m_runtime.deviceCount();
    if (devices == 0)
        throw noGpu();
    return devices;
}

Device Service::properties(int index)
{
    if (const int devices = count(); index < 0 || index >= devices)
        throw badIndex(index, devices);
    return m_runtime.properties(index);
}

Device Service::describe(int index)
{
    Device device = properties(index);
    try {
        device.freeBytes = m_runtime.select(index);
    } catch (const CallFailed& call) {
        device.trouble = explain(call, m_runtime).what(); // One full GPU must not hide the others.
    }
    return device;
}

Device Service::open(int index)
{
    assert(m_lanes.empty());
    Device device = properties(index);
    device.freeBytes = m_runtime.select(index);
    m_runtime.pin(std::as_writable_bytes(std::span(m_staging)));
    while (m_lanes.size() < m_staging.size()) {
        m_lanes.push_back({m_runtime.createStream(), static_cast<std::byte*>(m_runtime.allocate(sizeof(Slot::sent))),
                           static_cast<Piece*>(m_runtime.allocate(sizeof(Slot::pieces))),
                           static_cast<Digest*>(m_runtime.allocate(sizeof(Slot::digests)))});
    }
    return device;
}

void Service::start(const Request& request)
{
    assert(request.pieces > 0 && request.pieces <= mostPiecesInBatch && request.bytes <= batchBytes);
    const Lane& lane = m_lanes.at(request.target);
    Slot& slot = m_staging.at(request.target);
    Stream& stream = *lane.stream;

    stream.upload(lane.pieces, std::as_bytes(std::span(slot.pieces).first(request.pieces)));
    stream.startClock();
    stream.upload(lane.batch, std::span(slot.sent).first(request.bytes));
    stream.stopClock();
    stream.digest(lane.pieces, request.pieces, lane.batch, lane.digests);
    stream.download(std::as_writable_bytes(std::span(slot.digests).first(request.pieces)), lane.digests);
    stream.download(std::span(slot.returned).first(request.bytes), lane.batch);
}

int serveParent(Runtime& runtime)
try {
    Channel parent = Channel::toParent();
    const SharedMemory memory{Descriptor(Channel::workerDescriptor + 1)};
    Service service(runtime, stagingIn(memory.bytes()));
    while (const std::optional<Bytes> message = parent.receive()) {
        try {
            parent.send(encode(service.answer(load<Request>(*message))));
        } catch (const Failure& failure) {
            parent.send(encode(failure));
        }
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\nThis worker is for checkpoint-cli and checkpoint-browser to start.\n", error.what());
    return 2;
}

} // namespace ckpt::gpu
