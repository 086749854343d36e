#include "model/gpu/worker/explanations.h"

#include "model/core/text.h"

#include <cstdlib>

namespace ckpt::gpu {
namespace {

std::string versionText(int version)
{
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

/// On a cluster, a GPU is usually missing because the scheduler has set CUDA_VISIBLE_DEVICES.
std::string visibilityHint()
{
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    return visible ? " CUDA_VISIBLE_DEVICES is set to \"" + printable(visible) + "\"." : "";
}

/// CUDA has one error for a driver that is old and for one that is not there.
Failure explainDriver(Status status, Runtime& runtime)
{
    const int driver = status == Status::StubLibrary ? 0 : runtime.driverVersion();
    if (driver == 0)
        return {Problem::NoDriver, "No NVIDIA driver was found, so no GPU can be used."};
    return {Problem::OldDriver, "The NVIDIA driver is too old: it supports CUDA " + versionText(driver) +
                                    ", and this program was built with CUDA " + versionText(runtime.toolkitVersion()) +
                                    ". Update the driver, or build with an older CUDA Toolkit."};
}

} // namespace

Failure explain(const CallFailed& call, Runtime& runtime)
{
    const std::string detail = " (" + std::string(call.what()) + ")";
    switch (call.status) {
    case Status::StubLibrary:
    case Status::InsufficientDriver:
    case Status::CallRequiresNewerDriver:
    case Status::UnsupportedPtxVersion: return explainDriver(call.status, runtime);
    case Status::NoDevice: return noGpu();
    case Status::MemoryAllocation:
        return {Problem::OutOfMemory,
                "Out of memory" + detail + ". Stop another program that uses this GPU, or choose another GPU."};
    case Status::DevicesUnavailable:
        return {Problem::Busy, "The GPU is reserved by another process, or closed to computing" + detail + "."};
    case Status::InvalidDeviceFunction:
    case Status::NoKernelImageForDevice:
        return {Problem::UnsupportedGpu, "This build, made with CUDA " + versionText(runtime.toolkitVersion()) +
                                             ", has no code for this GPU. A V100 or older needs a build with CUDA 12."};
    case Status::SystemDriverMismatch:
        return {Problem::CudaError, "The NVIDIA kernel module and the driver's library differ in version" + detail +
                                        ". After an update of the driver, the machine needs a restart."};
    }
    return {Problem::CudaError, "CUDA error " + std::to_string(static_cast<int>(call.status)) + detail + "."};
}

Failure noGpu()
{
    return {Problem::NoGpu, "The NVIDIA driver finds no GPU." + visibilityHint()};
}

Failure badIndex(int index, int count)
{
    const std::string present = count == 1 ? "cuda:0" : "cuda:0 to cuda:" + std::to_string(count - 1);
    return {Problem::BadIndex, "There is no cuda:" + std::to_string(index) + ": this machine has " +
                                   counted(count, "GPU") + " (" + present + ")." + visibilityHint()};
}

} // namespace ckpt::gpu
