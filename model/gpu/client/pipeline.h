#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/gpu/client/worker.h"
#include "model/gpu/digest/host_digest.h"
#include "model/gpu/types/verification.h"
#include "model/values/tensor_reader.h"

namespace ckpt::gpu {

/// The result of sending an array to the GPU and back.
struct RoundTrip {
    Digest onHost = emptyDigest();
    Digest onDevice = emptyDigest();
    std::optional<std::uint64_t> firstChangedByte{}; ///< In what came back.
    std::optional<Error> readError{};                ///< With one, the rest means nothing.

    /// A sentence, or nothing if the array arrived intact.
    std::string fault() const;
};

/// Streams arrays of any size through a GPU, in batches. The host reads one batch while the other is on the device.
///
/// Once a call has thrown, the pipeline is of no more use.
class Pipeline {
public:
    using OnReturn = std::function<void(const RoundTrip&)>;

    /// `worker` has opened its GPU. `onBatch` is told the bytes that have come back so far.
    Pipeline(Worker& worker, Execution execution, std::function<void(std::uint64_t)> onBatch = {});

    /// `onReturn` is called during this or a later call, on the caller's thread, and in the order of adding.
    void add(TensorReader values, OnReturn onReturn);

    /// Returns once every array has come back.
    void finish();

    const Transfer& transfer() const { return m_transfer; }

private:
    struct Array {
        TensorReader values;
        OnReturn onReturn;
        RoundTrip roundTrip{};
    };

    /// A piece, with the array that it belongs to and its own result.
    struct Part {
        std::shared_ptr<Array> array;
        Piece piece;
        RoundTrip roundTrip{};
    };

    struct Batch {
        std::vector<Part> parts;
        std::uint32_t bytes = 0;
    };

    void advance();
    void send(int slot);
    void collect(int slot);
    static void read(Part& part, Slot& slot);
    static void conclude(const Part& part);

    Worker& m_worker;
    Crew m_crew;
    std::function<void(std::uint64_t)> m_onBatch;
    std::array<Batch, std::tuple_size_v<Staging>> m_batches;
    int m_filling = 0;
    Transfer m_transfer;
    std::chrono::steady_clock::time_point m_started = std::chrono::steady_clock::now();
};

} // namespace ckpt::gpu
