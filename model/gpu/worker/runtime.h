#pragma once

#include "model/gpu/digest/digest.h"
#include "model/gpu/types/device.h"
#include "model/io/bytes.h"

#include <chrono>
#include <memory>

/// The part of CUDA that we use, as an interface, so that everything above it can be tested without a GPU.
namespace ckpt::gpu {

/// The values of cudaError_t that have an explanation of their own.
enum class Status : int {
    MemoryAllocation = 2,
    StubLibrary = 34,
    InsufficientDriver = 35,
    CallRequiresNewerDriver = 36,
    DevicesUnavailable = 46,
    InvalidDeviceFunction = 98,
    NoDevice = 100,
    NoKernelImageForDevice = 209,
    UnsupportedPtxVersion = 222,
    SystemDriverMismatch = 803,
};

/// What any call below throws when it fails.
class CallFailed : public std::runtime_error {
public:
    CallFailed(Status code, const std::string& callAndReason) : std::runtime_error(callAndReason), status(code) {}

    Status status;
};

/// Work that is done in order, at some time before `finish` returns.
class Stream {
public:
    virtual ~Stream() = default;

    virtual void upload(void* target, ByteSpan source) = 0;
    virtual void download(std::span<std::byte> target, const void* source) = 0;

    /// Digests each of `count` pieces. All three addresses are the device's.
    virtual void digest(const Piece* pieces, std::uint32_t count, const std::byte* batch, Digest* digests) = 0;

    virtual void startClock() = 0;
    virtual void stopClock() = 0;

    /// Returns the time between the clock's start and its stop.
    virtual std::chrono::nanoseconds finish() = 0;
};

/// Nothing is ever freed: a worker serves one job, and its end releases all that it held.
class Runtime {
public:
    virtual ~Runtime() = default;

    /// As CUDA counts: 12040 is 12.4. The driver's is 0 where there is none.
    virtual int driverVersion() = 0;
    virtual int toolkitVersion() = 0;

    virtual int deviceCount() = 0;

    /// All but the free memory, so it works on a GPU that is full or taken.
    virtual Device properties(int index) = 0;

    /// Makes a GPU the one that the calls below concern, and returns its free memory.
    /// It fails for one that the build has no code for.
    virtual std::uint64_t select(int index) = 0;

    virtual void pin(std::span<std::byte> memory) = 0;
    virtual void* allocate(std::size_t size) = 0;
    virtual std::unique_ptr<Stream> createStream() = 0;
};

} // namespace ckpt::gpu
