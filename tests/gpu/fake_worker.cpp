#include "model/gpu/worker/service.h"

#include <csignal>
#include <functional>
#include <thread>
#include <utility>

using namespace ckpt;
using namespace ckpt::gpu;

namespace {

/// What goes wrong, as the program's argument or CKPT_FAKE_GPU_FAULT names it.
std::string_view fault;

void failIf(std::string_view name, Status status)
{
    if (fault == name)
        throw CallFailed(status, "a planted failure");
}

/// Like a real stream, it owes nothing before `finish`: a slot that is reused too early gives wrong figures.
class FakeStream final : public Stream {
public:
    void upload(void* target, ByteSpan source) override
    {
        m_work.emplace_back([=] { std::memcpy(target, source.data(), source.size()); });
    }

    void download(std::span<std::byte> target, const void* source) override
    {
        m_work.emplace_back([=] { std::memcpy(target.data(), source, target.size()); });
        m_lastDownload = target;
    }

    void digest(const Piece* pieces, std::uint32_t count, const std::byte* batch, Digest* digests) override
    {
        m_work.emplace_back([=] {
            if (fault == "flip-on-device")
                const_cast<std::byte*>(batch)[flippedByte] ^= std::byte{1};
            for (std::uint32_t block = 0; block < count; ++block) {
                digests[block] = emptyDigest();
                for (std::uint32_t thread = 0; thread < threadsPerPiece; ++thread)
                    digests[block] = merged(digests[block], digestShare(pieces[block], batch, thread, threadsPerPiece));
            }
        });
    }

    void startClock() override {}
    void stopClock() override {}

    std::chrono::nanoseconds finish() override
    {
        failIf("illegal-address", Status{700});
        if (fault == "die")
            std::raise(SIGKILL);
        if (fault == "hang")
            std::this_thread::sleep_for(std::chrono::minutes(10));
        for (const std::function<void()>& step : std::exchange(m_work, {}))
            step();
        if (fault == "flip-on-return")
            m_lastDownload[flippedByte] ^= std::byte{1};
        return std::chrono::milliseconds(1);
    }

private:
    static constexpr std::size_t flippedByte = 5;

    std::vector<std::function<void()>> m_work;
    std::span<std::byte> m_lastDownload;
};

/// Two GPUs that have room for the staging buffers and little else.
class FakeRuntime final : public Runtime {
public:
    int driverVersion() override { return fault == "no-driver" ? 0 : 11040; }
    int toolkitVersion() override { return 12080; }

    int deviceCount() override
    {
        failIf("no-driver", Status::InsufficientDriver);
        failIf("old-driver", Status::InsufficientDriver);
        failIf("no-gpu", Status::NoDevice);
        if (fault == "die-at-once")
            std::raise(SIGKILL);
        return 2;
    }

    Device properties(int index) override { return {index, "Test double", 8, 6, 80 * mebibyte}; }

    std::uint64_t select(int index) override
    {
        if (index == 0) {
            failIf("busy", Status::DevicesUnavailable);
            failIf("no-kernel", Status::NoKernelImageForDevice);
        }
        return m_free;
    }

    void pin(std::span<std::byte> /*memory*/) override { failIf("no-pinning", Status::MemoryAllocation); }

    void* allocate(std::size_t size) override
    {
        if (size > m_free)
            throw CallFailed(Status::MemoryAllocation, "cudaMalloc: out of memory");
        m_free -= size;
        return m_allocations.emplace_back(size).data();
    }

    std::unique_ptr<Stream> createStream() override { return std::make_unique<FakeStream>(); }

private:
    std::uint64_t m_free = (fault == "out-of-memory" ? 40 : 70) * mebibyte;
    std::vector<Bytes> m_allocations;
};

} // namespace

int main(int argc, char** argv)
{
    const char* const named = argc > 1 ? argv[1] : std::getenv("CKPT_FAKE_GPU_FAULT");
    fault = named ? named : "";
    FakeRuntime runtime;
    return serveParent(runtime);
}
