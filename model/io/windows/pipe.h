#pragma once

#include "model/io/bytes.h"
#include "model/io/windows/handle.h"

namespace ckpt {

/// One end of the connection under a `Channel`, for one thread at a time.
class Pipe final : public Handle {
public:
    using Handle::Handle;

    /// Both ends of a new connection.
    static std::pair<SharedHandle, SharedHandle> makePair();

    // As in model/io/native.h.
    std::optional<std::size_t> trySend(ByteSpan bytes) const;
    std::optional<std::size_t> tryReceive(std::span<std::byte> out) const;
    bool waitToSend(std::optional<std::chrono::milliseconds> timeout) const { return m_sending.wait(timeout); }
    bool waitToReceive(std::optional<std::chrono::milliseconds> timeout) const;

private:
    // A pipe cannot say how much it would take without waiting, so a copy is sent in the background.
    mutable Bytes m_copy;
    mutable Overlapped m_sending{*this};
};

} // namespace ckpt
