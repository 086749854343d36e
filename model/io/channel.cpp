#include "model/io/channel.h"

#include "model/io/error.h"
#include "model/io/native.h"

namespace ckpt {
namespace {

constexpr std::uint64_t largestMessage = 512 * mebibyte;
constexpr std::chrono::milliseconds cancelCheck(20);

void waitForPeer(const Handle& connection, native::Direction direction, const WaitOptions& options)
{
    // The clock runs on while Ctrl-Z or a scheduler has suspended both processes, so the waits are counted instead.
    std::chrono::milliseconds waited{};
    const bool canGiveUp = options.timeout || options.stop.stop_possible();
    while (!native::waitUntilReady(connection, direction, canGiveUp ? std::optional(cancelCheck) : std::nullopt)) {
        throwIfCancelled(options.stop);
        waited += cancelCheck;
        if (options.timeout && waited > *options.timeout)
            throw Error(ErrorKind::WorkerFailed, "The worker process stopped answering.");
    }
}

bool receiveAll(const Handle& connection, std::span<std::byte> out, const WaitOptions& options)
{
    while (!out.empty()) {
        const std::optional<std::size_t> count = native::tryReceive(connection, out);
        if (!count)
            return false;
        if (count == 0U)
            waitForPeer(connection, native::Direction::Receive, options);
        out = out.subspan(*count);
    }
    return true;
}

} // namespace

/// The frame starts with room for its length. Sending both at once wakes the peer only once.
void Channel::sendFrame(std::span<std::byte> frame, const WaitOptions& options)
{
    const std::uint64_t size = frame.size() - lengthSize;
    std::memcpy(frame.data(), &size, lengthSize);
    while (!frame.empty()) {
        const std::optional<std::size_t> count = native::trySend(*m_connection, frame);
        if (!count)
            throw Error(ErrorKind::WorkerFailed, "The worker process died.");
        if (count == 0U)
            waitForPeer(*m_connection, native::Direction::Send, options);
        frame = frame.subspan(*count);
    }
}

std::optional<Bytes> Channel::receiveBody(const WaitOptions& options)
{
    std::array<std::byte, lengthSize> length = {};
    if (!receiveAll(*m_connection, length, options))
        return std::nullopt;
    const auto size = load<std::uint64_t>(length);
    if (size > largestMessage)
        wire::throwGarbled();
    Bytes body(size);
    if (!receiveAll(*m_connection, body, options))
        return std::nullopt;
    return body;
}

} // namespace ckpt
