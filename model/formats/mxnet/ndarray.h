#pragma once

#include "model/codecs/pickle/splice.h"
#include "model/core/checkpoint_builder.h"
#include "model/formats/python/payload.h"
#include "model/io/cursor.h"
#include "model/values/tensor_reader.h"

namespace ckpt::mxnet {

/// MXNet's context: a kind of device and its number.
struct Device {
    static constexpr std::int32_t cpu = 1;
    static constexpr std::int32_t gpu = 2;

    std::int32_t type = cpu;
    std::int32_t id = 0;

    /// Throws `ErrorKind::Refused` for a device that MXNet does not have.
    static Device of(const Placement& placement);

    Placement placement() const { return type == gpu ? Placement::cuda(id) : Placement::cpu(); }
};

/// One saved NDArray, in any version. Offsets are those of the bytes that it was read from.
struct Record {
    struct Part {
        DType dtype = DType::Unknown;
        Shape shape{};
        ByteRange range{};
    };

    ByteRange range{};          ///< It reaches past the end where the values were cut off.
    bool isSet = false;         ///< An array that was never given a shape has nothing more.
    bool hasNumpyShape = false; ///< Such a record loads only in MXNet's NumPy mode, and no other does.
    Device device{};
    std::uint64_t deviceOffset = 0;
    Shape shape{};
    Part values{};
    std::vector<Part> indices{}; ///< One for row_sparse, two for csr.

    /// Reads the header at the cursor, and leaves the cursor after it.
    static Record read(Cursor& cursor);

    TensorId addTo(CheckpointBuilder& builder, const python::Payload& bytes) const;

    /// Appends a copy that differs only in its device.
    void copyTo(pickle::Splice& out, const SharedBytes& bytes, const Placement& target) const;
};

/// The format has flags for more dtypes, which only MXNet 2 knows.
bool loadsInVersion1(DType dtype);

/// Appends a dense array. Outside NumPy mode there are no scalars, so one is refused.
void appendArray(pickle::Splice& out, const TensorReader& values, const Placement& placement, bool hasNumpyShape);
void appendUnsetArray(pickle::Splice& out, bool hasNumpyShape);

} // namespace ckpt::mxnet
