#pragma once

#include <cstddef>
#include <cstdint>

namespace ckpt {

/// Positions in the arrays of one checkpoint. Reading the same bytes again gives the same ids.
enum class FileId : std::uint32_t {};
enum class StorageId : std::uint32_t {};
enum class TensorId : std::uint32_t {};
enum class NodeId : std::uint32_t {};

constexpr NodeId rootNode{0};

template <typename Id>
constexpr std::size_t indexOf(Id id)
{
    return static_cast<std::size_t>(id);
}

/// Every id below a count, for a range-based for.
template <typename Id>
class IdRange {
public:
    struct Iterator {
        std::size_t index;
        Id operator*() const { return static_cast<Id>(index); }
        void operator++() { ++index; }
        bool operator==(const Iterator&) const = default;
    };

    explicit IdRange(std::size_t count) : m_count(count) {}
    Iterator begin() const { return {0}; }
    Iterator end() const { return {m_count}; }
    std::size_t size() const { return m_count; }

private:
    std::size_t m_count;
};

} // namespace ckpt
