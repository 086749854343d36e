#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/gpu/client/worker.h"
#include "model/gpu/digest/host_digest.h"
#include "model/values/tensor_reader.h"

namespace ckpt::gpu {

/// How an array fared on its way to the GPU and back.
struct Arrival {
    Digest onHost = emptyDigest();
    Digest onDevice = emptyDigest();
    std::optional<std::uint64_t> firstChangedByte{}; ///< In what came back.
    std::optional<Error> readError{};                ///< With one, the rest means nothing.

    /// A sentence, or nothing if the array arrived intact.
    std::string fault() const;
};

struct Transfer {
    std::uint64_t bytes = 0;
    std::chrono::nanoseconds uploading{}; ///< The copies to the device alone, by its own clock.
    std::chrono::nanoseconds elapsed{};   ///< With reading, digesting, copying back and comparing.

    /// In bytes a second.
    double uploadRate() const;
    double overallRate() const;
};

/// Streams arrays of any size through a GPU, in batches. The host reads one batch while the other is on the device.
///
/// Once a call has thrown, the pipeline is of no more use.
class Pipeline {
public:
    using OnArrival = std::function<void(const Arrival&)>;

    /// `worker` has opened its GPU. `onBatch` is told the bytes that have come back so far.
    Pipeline(Worker& worker, Effort effort, std::function<void(std::uint64_t)> onBatch = {});

    /// `onArrival` is called during this or a later call, on the caller's thread, and in the order of adding.
    void add(TensorReader values, OnArrival onArrival);

    /// Returns once every array has arrived.
    void finish();

    const Transfer& transfer() const { return m_transfer; }

private:
    struct Array {
        TensorReader values;
        OnArrival onArrival;
        Arrival arrival{};
    };

    /// The host's side of a piece. The worker never sees this copy.
    struct Part {
        std::shared_ptr<Array> array;
        Piece piece;
        Arrival arrival{};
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
    Effort m_effort;
    std::function<void(std::uint64_t)> m_onBatch;
    std::array<Batch, std::tuple_size_v<Staging>> m_batches;
    int m_filling = 0;
    Transfer m_transfer;
    std::chrono::steady_clock::time_point m_started = std::chrono::steady_clock::now();
};

} // namespace ckpt::gpu
