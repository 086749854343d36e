#pragma once

#include "model/values/tensor_reader.h"

#include <mutex>

namespace ckpt {

/// A sparse tensor as the row-major bytes of its dense twin. The indices are read when first needed.
class SparseSource final : public ByteSource {
public:
    /// Neighbouring elements that one entry of the indices places.
    struct Run {
        std::uint64_t position; ///< Among the dense elements.
        std::uint64_t value;    ///< Among the stored values.
    };

    struct Runs {
        std::vector<Run> runs; ///< In order of position.
        std::uint64_t length = 1;
    };

    SparseSource(const Checkpoint& checkpoint, const Tensor& tensor);

    std::uint64_t size() const override { return m_size; }
    std::uint64_t storedCount() const { return m_values.elementCount(); }

    /// The elements that the indices name, once each.
    SharedBytes withoutZeros() const;

private:
    SparseSource(const SparseSource& dense, Runs packed, std::uint64_t elementCount);

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override;
    const Runs& runs() const;

    Sparsity m_sparsity;
    TensorReader m_values;
    std::vector<TensorReader> m_indices;
    std::uint64_t m_size;
    mutable std::mutex m_mutex;
    mutable std::optional<Runs> m_runs;
};

} // namespace ckpt
