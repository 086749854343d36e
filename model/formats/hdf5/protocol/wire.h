#pragma once

#include "model/formats/hdf5/protocol/messages.h"

namespace ckpt::hdf5 {

/// For `Request`, `Object`, `Datum`, `Stored`, `Skeleton`, `Failure` and `ByteRange`.
template <typename Message>
Bytes pack(const Message& message);

/// Throws for bytes that `pack` did not make: a worker that has read a damaged file may send anything.
template <typename Message>
Message unpack(ByteSpan bytes);

} // namespace ckpt::hdf5
