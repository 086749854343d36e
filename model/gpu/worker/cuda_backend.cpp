#include "model/gpu/worker/cuda_backend.h"

#include "model/gpu/worker/kernel.h"

namespace ckpt::gpu {
namespace {

static_assert(Status{cudaErrorMemoryAllocation} == Status::MemoryAllocation);
static_assert(Status{cudaErrorStubLibrary} == Status::StubLibrary);
static_assert(Status{cudaErrorInsufficientDriver} == Status::InsufficientDriver);
static_assert(Status{cudaErrorCallRequiresNewerDriver} == Status::CallRequiresNewerDriver);
static_assert(Status{cudaErrorDevicesUnavailable} == Status::DevicesUnavailable);
static_assert(Status{cudaErrorInvalidDeviceFunction} == Status::InvalidDeviceFunction);
static_assert(Status{cudaErrorNoDevice} == Status::NoDevice);
static_assert(Status{cudaErrorNoKernelImageForDevice} == Status::NoKernelImageForDevice);
static_assert(Status{cudaErrorUnsupportedPtxVersion} == Status::UnsupportedPtxVersion);
static_assert(Status{cudaErrorSystemDriverMismatch} == Status::SystemDriverMismatch);

void check(const char* call, cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    cudaGetLastError(); // Or the next launch would report this one as its own.
    throw CallFailed(static_cast<Status>(result), std::string(call) + ": " + cudaGetErrorString(result));
}

class CudaStream final : public Stream {
public:
    CudaStream()
    {
        check("cudaStreamCreate", cudaStreamCreateWithFlags(&m_stream, cudaStreamNonBlocking));
        check("cudaEventCreate", cudaEventCreate(&m_started));
        check("cudaEventCreate", cudaEventCreate(&m_stopped));
    }

    void upload(void* target, ByteSpan source) override
    {
        check("upload", cudaMemcpyAsync(target, source.data(), source.size(), cudaMemcpyHostToDevice, m_stream));
    }

    void download(std::span<std::byte> target, const void* source) override
    {
        check("download", cudaMemcpyAsync(target.data(), source, target.size(), cudaMemcpyDeviceToHost, m_stream));
    }

    void digest(const Piece* pieces, std::uint32_t count, const std::byte* batch, Digest* digests) override
    {
        check("kernel launch", launchDigest(pieces, count, batch, digests, m_stream));
    }

    void startClock() override { check("cudaEventRecord", cudaEventRecord(m_started, m_stream)); }
    void stopClock() override { check("cudaEventRecord", cudaEventRecord(m_stopped, m_stream)); }

    std::chrono::nanoseconds finish() override
    {
        check("cudaStreamSynchronize", cudaStreamSynchronize(m_stream));
        float milliseconds = 0;
        check("cudaEventElapsedTime", cudaEventElapsedTime(&milliseconds, m_started, m_stopped));
        return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::milli>(milliseconds));
    }

private:
    cudaStream_t m_stream = nullptr;
    cudaEvent_t m_started = nullptr;
    cudaEvent_t m_stopped = nullptr;
};

class CudaRuntime final : public Runtime {
public:
    int driverVersion() override
    {
        int version = 0;
        return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
    }

    int toolkitVersion() override { return CUDART_VERSION; }

    int deviceCount() override
    {
        int count = 0;
        check("cudaGetDeviceCount", cudaGetDeviceCount(&count));
        return count;
    }

    Device properties(int index) override
    {
        cudaDeviceProp found = {};
        check("cudaGetDeviceProperties", cudaGetDeviceProperties(&found, index));
        return {index, found.name, found.major, found.minor, found.totalGlobalMem};
    }

    std::uint64_t select(int index) override
    {
        std::size_t freeBytes = 0;
        std::size_t totalBytes = 0;
        check("cudaSetDevice", cudaSetDevice(index));
        check("loading the kernel", loadDigestKernel());
        check("cudaMemGetInfo", cudaMemGetInfo(&freeBytes, &totalBytes));
        return freeBytes;
    }

    void pin(std::span<std::byte> memory) override
    {
        check("cudaHostRegister", cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterDefault));
    }

    void* allocate(std::size_t size) override
    {
        void* memory = nullptr;
        check("cudaMalloc", cudaMalloc(&memory, size));
        return memory;
    }

    std::unique_ptr<Stream> createStream() override { return std::make_unique<CudaStream>(); }
};

} // namespace

std::unique_ptr<Runtime> makeCudaRuntime()
{
    return std::make_unique<CudaRuntime>();
}

} // namespace ckpt::gpu
