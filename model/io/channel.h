#pragma once

#include "model/io/handle.h"
#include "model/io/wire.h"

#include <chrono>
#include <stop_token>

namespace ckpt {

/// What ends a wait for the other process.
struct WaitOptions {
    std::optional<std::chrono::milliseconds> timeout{}; ///< The longest silence. With none, wait for ever.
    std::stop_token stop{};
};

/// Whole messages between two processes, for one thread at a time. Each is its length in 8 bytes, then its encoding.
///
/// A timeout, and sending to a peer that has gone, are `ErrorKind::WorkerFailed`.
class Channel {
public:
    explicit Channel(SharedHandle connection) : m_connection(std::move(connection)) {}

    /// The type must be spelled out, since it has to be the one that the peer receives.
    template <typename Message>
    void send(const std::type_identity_t<Message>& message, const WaitOptions& options = {})
    {
        Bytes frame(lengthSize);
        wire::Encoder(frame).put(message);
        sendFrame(frame, options);
    }

    /// Empty once the peer has closed its end.
    template <typename Message>
    std::optional<Message> receive(const WaitOptions& options = {})
    {
        const std::optional<Bytes> body = receiveBody(options);
        return body ? std::optional(wire::decode<Message>(*body)) : std::nullopt;
    }

private:
    static constexpr std::size_t lengthSize = sizeof(std::uint64_t);

    void sendFrame(std::span<std::byte> frame, const WaitOptions& options);
    std::optional<Bytes> receiveBody(const WaitOptions& options);

    SharedHandle m_connection;
};

} // namespace ckpt
