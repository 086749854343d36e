#pragma once

#include "model/io/handle.h"

#include <windows.h>

#include <chrono>
#include <optional>

namespace ckpt {

/// Every file is opened so that others may still read, write, rename and delete it.
constexpr DWORD shareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Owns a handle of the kernel.
class Handle {
public:
    explicit Handle(HANDLE raw) : m_raw(raw) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    virtual ~Handle()
    {
        const DWORD cause = ::GetLastError(); // A failed call's caller has yet to ask for it.
        ::CloseHandle(m_raw);
        ::SetLastError(cause);
    }

    /// Takes the result of a system call. Null if that failed.
    template <typename Kind = Handle>
    static std::shared_ptr<const Kind> adopt(HANDLE result)
    {
        return !result || result == INVALID_HANDLE_VALUE ? nullptr : std::make_shared<const Kind>(result);
    }

    HANDLE raw() const { return m_raw; }

    /// For a process or an event. With no timeout it waits for ever.
    bool wait(std::optional<std::chrono::milliseconds> timeout) const
    {
        return ::WaitForSingleObject(m_raw, timeout ? static_cast<DWORD>(timeout->count()) : INFINITE) == WAIT_OBJECT_0;
    }

private:
    HANDLE m_raw;
};

/// One call at a time on a handle, which may go on in the background. It is cancelled when this object goes, so declare
/// its buffer first.
class Overlapped {
public:
    explicit Overlapped(const Handle& handle, std::uint64_t offset = 0) : m_handle(handle.raw())
    {
        m_state.Offset = static_cast<DWORD>(offset);
        m_state.OffsetHigh = static_cast<DWORD>(offset >> 32);
        m_state.hEvent = m_ended.raw();
    }
    Overlapped(const Overlapped&) = delete;
    Overlapped& operator=(const Overlapped&) = delete;
    ~Overlapped()
    {
        if (m_isStarted && !m_ended.wait(std::chrono::milliseconds(0))) {
            ::CancelIoEx(m_handle, &m_state);
            m_ended.wait({});
        }
    }

    /// `call` takes the OVERLAPPED, and makes the system call. False if that failed at once.
    bool start(const auto& call)
    {
        m_isStarted = call(&m_state) || ::GetLastError() == ERROR_IO_PENDING;
        return m_isStarted;
    }

    /// Whether no call is under way any more.
    bool wait(std::optional<std::chrono::milliseconds> timeout) const { return !m_isStarted || m_ended.wait(timeout); }

    /// Starts the call and waits for it. Gives the number of bytes that it moved.
    std::optional<std::size_t> run(const auto& call)
    {
        DWORD count = 0;
        if (!start(call) || !::GetOverlappedResult(m_handle, &m_state, &count, TRUE))
            return std::nullopt;
        m_isStarted = false;
        return count;
    }

private:
    HANDLE m_handle;
    Handle m_ended{::CreateEventW(nullptr, TRUE, FALSE, nullptr)};
    OVERLAPPED m_state{};
    bool m_isStarted = false;
};

/// As much of `size` as one call can move.
inline DWORD sizeForOneCall(std::size_t size)
{
    return static_cast<DWORD>(std::min<std::size_t>(size, 1 << 30));
}

} // namespace ckpt
