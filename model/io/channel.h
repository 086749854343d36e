#pragma once

#include "model/io/bytes.h"
#include "model/io/descriptor.h"

#include <chrono>
#include <optional>
#include <stop_token>

namespace ckpt {

/// How long to wait for the other process, and what else ends the wait.
struct Patience {
    /// The longest silence. With none, wait for ever.
    std::optional<std::chrono::milliseconds> timeout{};
    std::stop_token stop{};
};

/// Whole messages between a program and its worker, over a socket pair. For one thread at a time.
///
/// A peer that has gone, or is silent for too long, is `ErrorKind::WorkerFailed`.
class Channel {
public:
    /// Where a worker finds its end, and after it the descriptors that its parent shared.
    static constexpr int workerDescriptor = 3;

    explicit Channel(Descriptor socket) : m_socket(std::move(socket)) {}
    static Channel toParent() { return Channel(Descriptor(workerDescriptor)); }

    void send(ByteSpan message, const Patience& patience = {});

    /// Empty once the peer has closed its end.
    std::optional<Bytes> receive(const Patience& patience = {});

private:
    void sendAll(ByteSpan bytes, const Patience& patience);
    bool receiveAll(std::span<std::byte> out, const Patience& patience);
    void await(short event, const Patience& patience);

    Descriptor m_socket;
};

} // namespace ckpt
