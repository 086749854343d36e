#pragma once

#include "model/io/bytes.h"

namespace ckpt {

/// A bound on what a file can make us do, far above what real checkpoints need. docs/formats.md lists them.
struct Limit {
    std::string_view name;
    std::uint64_t most;

    /// Throws `ErrorKind::OverLimit`, with the limit's name.
    void enforce(std::uint64_t amount) const;
};

namespace limits {

constexpr Limit nesting = {"levels of nesting", 400};
constexpr Limit rank = {"dimensions in a tensor", 64};
constexpr Limit nodes = {"entries in the tree", 2'000'000};
constexpr Limit pieces = {"pieces of tensors", 20'000'000};
constexpr Limit ranks = {"ranks", 1'000'000};
constexpr Limit devices = {"different devices", 20'000};
constexpr Limit objects = {"decoded objects", 20'000'000};
constexpr Limit headerBytes = {"bytes in a header", 256 * mebibyte};
constexpr Limit textBytes = {"bytes of names and plain values", 512 * mebibyte};
constexpr Limit expansion = {"bytes decompressed from one byte", 50'000};
constexpr Limit sparseValues = {"stored values in a sparse tensor", 100'000'000};
constexpr Limit impliedElements = {"elements that a tensor repeats or implies without storing them", 1ULL << 32};

} // namespace limits

/// A running total that is held to a limit.
class Budget {
public:
    explicit Budget(Limit limit) : m_limit(limit) {}
    void spend(std::uint64_t amount);

private:
    Limit m_limit;
    std::uint64_t m_spent = 0;
};

/// Counts one level of a recursive parser for as long as it lives.
class NestingGuard {
public:
    explicit NestingGuard(std::size_t& depth) : m_depth(depth)
    {
        limits::nesting.enforce(depth + 1);
        ++m_depth;
    }
    NestingGuard(const NestingGuard&) = delete;
    NestingGuard& operator=(const NestingGuard&) = delete;
    ~NestingGuard() { --m_depth; }

private:
    std::size_t& m_depth;
};

} // namespace ckpt
