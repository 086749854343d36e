#include "model/io/windows/pipe.h"

#include "model/io/error.h"
#include "model/io/native.h"

#include <random>

namespace ckpt {
namespace {

constexpr DWORD pipeCapacity = 1 << 20;

} // namespace

std::pair<SharedHandle, SharedHandle> Pipe::makePair()
{
    // Only a named pipe can be waited for. It has one instance, so nobody else can be at either end.
    const std::wstring name = LR"(\\.\pipe\checkpoint-browser-)" + std::to_wstring(::GetCurrentProcessId()) + L"-" +
                              std::to_wstring(std::random_device()());
    const SharedHandle first = adopt<Pipe>(
        ::CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                           PIPE_REJECT_REMOTE_CLIENTS, 1, pipeCapacity, pipeCapacity, 0, nullptr));
    const SharedHandle second = first
                                    ? adopt<Pipe>(::CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr,
                                                                OPEN_EXISTING, FILE_FLAG_OVERLAPPED, nullptr))
                                    : nullptr;
    if (!second)
        throwSystemError("Cannot start a process");
    return {first, second};
}

std::optional<std::size_t> Pipe::trySend(ByteSpan bytes) const
{
    if (!waitToSend(std::chrono::milliseconds(0)))
        return 0;
    const DWORD size = std::min(sizeForOneCall(bytes.size()), pipeCapacity);
    m_copy.assign(bytes.begin(), bytes.begin() + size);
    if (!m_sending.start([&](OVERLAPPED* state) { return ::WriteFile(raw(), m_copy.data(), size, nullptr, state); }))
        return std::nullopt;
    return size;
}

std::optional<std::size_t> Pipe::tryReceive(std::span<std::byte> out) const
{
    DWORD waiting = 0;
    if (!::PeekNamedPipe(raw(), nullptr, 0, nullptr, &waiting, nullptr))
        return std::nullopt;
    if (waiting == 0)
        return 0;
    return Overlapped(*this).run(
        [&](OVERLAPPED* state) { return ::ReadFile(raw(), out.data(), sizeForOneCall(out.size()), nullptr, state); });
}

bool Pipe::waitToReceive(std::optional<std::chrono::milliseconds> timeout) const
{
    // A read of no bytes ends once there are some, and loses none if it is cancelled.
    std::byte nowhere{};
    Overlapped reading(*this);
    reading.start([&](OVERLAPPED* state) { return ::ReadFile(raw(), &nowhere, 0, nullptr, state); });
    return reading.wait(timeout);
}

std::optional<std::size_t> native::trySend(const Handle& connection, ByteSpan bytes)
{
    return dynamic_cast<const Pipe&>(connection).trySend(bytes);
}

std::optional<std::size_t> native::tryReceive(const Handle& connection, std::span<std::byte> out)
{
    return dynamic_cast<const Pipe&>(connection).tryReceive(out);
}

bool native::waitUntilReady(const Handle& connection, Direction direction,
                            std::optional<std::chrono::milliseconds> timeout)
{
    const auto& pipe = dynamic_cast<const Pipe&>(connection);
    return direction == Direction::Send ? pipe.waitToSend(timeout) : pipe.waitToReceive(timeout);
}

} // namespace ckpt
