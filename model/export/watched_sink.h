#pragma once

#include "model/io/byte_sink.h"
#include "model/io/error.h"

#include <functional>
#include <utility>

namespace ckpt {

/// Adds cancelling and progress to a writer, which then needs to know of neither.
class WatchedSink final : public ByteSink {
public:
    WatchedSink(ByteSink& sink, std::stop_token stop, std::function<void(std::uint64_t)> onWritten = {})
        : m_sink(sink), m_stop(std::move(stop)), m_onWritten(std::move(onWritten))
    {
    }

    std::uint64_t size() const override { return m_sink.size(); }
    void overwrite(std::uint64_t offset, ByteSpan bytes) override { m_sink.overwrite(offset, bytes); }

    void write(ByteSpan bytes) override
    {
        throwIfCancelled(m_stop);
        m_sink.write(bytes);
        if (m_onWritten && size() - m_reported >= mebibyte)
            m_onWritten(size() - std::exchange(m_reported, size()));
    }

private:
    ByteSink& m_sink;
    std::stop_token m_stop;
    std::function<void(std::uint64_t)> m_onWritten;
    std::uint64_t m_reported = 0;
};

} // namespace ckpt
