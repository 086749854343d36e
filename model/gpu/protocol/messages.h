#pragma once

#include "model/gpu/protocol/device.h"
#include "model/io/bytes.h"

/// What a program and its GPU worker say to each other. Each request gets one answer. No values travel this way.
namespace ckpt::gpu {

struct Request {
    enum class Kind : std::uint32_t {
        Count,    ///< Answers with `Answer::number`, at least 1.
        Identify, ///< Describes GPU `target` but for its free memory.
        Describe,
        Open,   ///< Describes GPU `target`, and makes it the one that batches go to.
        Start,  ///< Sends off slot `target`, and does not wait for it.
        Finish, ///< Waits for slot `target`. Answers with the nanoseconds that its upload took.
    };

    Kind kind = Kind::Count;
    std::int32_t target = 0;
    std::uint32_t pieces = 0;
    std::uint32_t bytes = 0;
};

struct Answer {
    std::uint64_t number = 0;
    Device device{};
};

Bytes encode(const Answer& answer);
Bytes encode(const Failure& failure);

/// Throws the failure, if that is what the message holds.
Answer decodeAnswer(ByteSpan message);

} // namespace ckpt::gpu
