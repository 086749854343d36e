#pragma once

#include "model/gpu/types/device.h"

#include <variant>

/// What a program and its GPU worker say to each other. Each request gets one reply. Values go by shared memory.
namespace ckpt::gpu {

struct Request {
    enum class Kind : std::uint32_t {
        Count,    ///< Answers with `Answer::number`, at least 1.
        Identify, ///< Describes GPU `target` but for its free memory.
        Describe, ///< The same with its free memory.
        Open,     ///< Describes GPU `target`, and makes it the one that batches go to.
        Start,    ///< Sends off slot `target`, and does not wait for it.
        Finish,   ///< Waits for slot `target`. Answers with the nanoseconds that its upload took.
    };

    Kind kind = Kind::Count;
    std::int32_t target = 0;
    std::uint32_t pieces = 0;
    std::uint32_t bytes = 0;

    friend constexpr Kind lastOf(Kind /*tag*/) { return Kind::Finish; }
    static auto fields(auto& r) { return std::tie(r.kind, r.target, r.pieces, r.bytes); }
};

struct Answer {
    std::uint64_t number = 0;
    Device device{};

    static auto fields(auto& a) { return std::tie(a.number, a.device); }
};

using Reply = std::variant<Answer, Failure>;

} // namespace ckpt::gpu
