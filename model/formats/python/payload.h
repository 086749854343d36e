#pragma once

#include "model/core/storage.h"
#include "model/core/value.h"
#include "model/formats/python/instance.h"

#include <stop_token>
#include <unordered_map>

namespace ckpt::python {

/// The bytes of a `bytes` or `bytearray`, in any of the forms that the protocols give them.
struct Payload {
    SharedBytes bytes{};
    std::optional<ByteRange> place{}; ///< In the checkpoint's file, where that is known.

    /// A storage for a part of the bytes.
    Storage storageAt(ByteRange range, Placement placement = {}) const;
};

/// The literal that holds the bytes of `object`. It does not exist for anything but bytes.
const Object& literalOf(const Object& object);

/// An object of the same form as `original`, which has a literal, with other bytes.
Object& withBytes(Graph& graph, const Object& original, const SharedBytes& bytes);

/// `bytes` as a pickle of `protocol` spells them.
Object& makeBytes(Graph& graph, int protocol, const SharedBytes& bytes);

/// A value that is too large to show. Its digest lets a comparison tell it from any other.
Value describeLarge(std::string_view kind, const ByteSource& bytes, const std::stop_token& stop);

/// Finds the payloads of one pickle, and decodes each once.
class Payloads {
public:
    /// `offset` is that of the pickle's source in the checkpoint's file, unless it is compressed there.
    Payloads(SharedBytes source, std::optional<std::uint64_t> offset, std::stop_token stop);

    /// Throws `ErrorKind::Malformed` for anything but bytes.
    const Payload& of(const Object& object);

    /// Empty where the list's place in the checkpoint's file is not known.
    std::optional<Extent> extentOf(const pickle::NumberList& list) const;

private:
    SharedBytes m_source;
    std::optional<std::uint64_t> m_offset;
    std::stop_token m_stop;
    std::unordered_map<const Object*, Payload> m_known;
};

} // namespace ckpt::python
