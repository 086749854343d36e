#include "model/io/channel.h"

#include "model/io/error.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace ckpt {
namespace {

constexpr std::uint64_t largestMessage = 512 * mebibyte;
constexpr std::chrono::milliseconds cancelCheck(20);

bool shouldRetry(ssize_t result)
{
    return result < 0 && (errno == EINTR || errno == EAGAIN);
}

} // namespace

void Channel::send(ByteSpan message, const Patience& patience)
{
    const std::uint64_t size = message.size();
    sendAll(std::as_bytes(std::span(&size, 1)), patience);
    sendAll(message, patience);
}

std::optional<Bytes> Channel::receive(const Patience& patience)
{
    std::uint64_t size = 0;
    if (!receiveAll(std::as_writable_bytes(std::span(&size, 1)), patience))
        return std::nullopt;
    if (size > largestMessage)
        throw Error(ErrorKind::WorkerFailed, "The worker process sent a garbled answer.");
    Bytes message(size);
    if (!receiveAll(message, patience))
        return std::nullopt;
    return message;
}

void Channel::sendAll(ByteSpan bytes, const Patience& patience)
{
    while (!bytes.empty()) {
        const ssize_t count = ::send(m_socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (shouldRetry(count))
            await(POLLOUT, patience);
        else if (count < 0)
            throw Error(ErrorKind::WorkerFailed, "The worker process died.");
        else
            bytes = bytes.subspan(count);
    }
}

bool Channel::receiveAll(std::span<std::byte> out, const Patience& patience)
{
    while (!out.empty()) {
        const ssize_t count = ::recv(m_socket.number(), out.data(), out.size(), MSG_DONTWAIT);
        if (shouldRetry(count))
            await(POLLIN, patience);
        else if (count <= 0)
            return false;
        else
            out = out.subspan(count);
    }
    return true;
}

void Channel::await(short event, const Patience& patience)
{
    // Waits are counted, since the clock runs on while Ctrl-Z or a scheduler has stopped both processes.
    std::chrono::milliseconds waited{};
    const bool canGiveUp = patience.timeout || patience.stop.stop_possible();
    pollfd request = {.fd = m_socket.number(), .events = event, .revents = 0};
    while (::poll(&request, 1, canGiveUp ? static_cast<int>(cancelCheck.count()) : -1) <= 0) {
        throwIfCancelled(patience.stop);
        waited += cancelCheck;
        if (patience.timeout && waited > *patience.timeout)
            throw Error(ErrorKind::WorkerFailed, "The worker process stopped answering.");
    }
}

} // namespace ckpt
