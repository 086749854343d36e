#pragma once

#include "model/core/tensor.h"
#include "model/io/cursor.h"

#include <bitset>
#include <stop_token>

namespace ckpt::pickle {

class Splice;

/// A long list of numbers, or a regular nest of such lists, as `tolist()` makes of a tensor. An object for each number
/// would take ten times the file's size, so they stay in the source. The bytes are its elements in row-major order.
class NumberList final : public ByteSource {
public:
    static constexpr std::uint64_t fewestNumbers = 16'384;

    /// Where the list's opcodes lie, and what they hold.
    struct Layout {
        ByteRange range{};            ///< From after its EMPTY_LIST.
        DType dtype = DType::Unknown; ///< Bool, Int64, or Float64 if any number is a float.
        Shape shape{};
        std::bitset<256> opcodes{};              ///< Those that it uses.
        std::vector<std::uint64_t> seekPoints{}; ///< The offsets of numbers at regular intervals.

        /// The list and its rows take consecutive places in the memo, or none. MEMOIZE does not say which.
        std::uint64_t memoCount = 0;
        std::optional<std::uint64_t> firstMemoIndex{};

        /// If not 0, the source ends inside the list, and should have at least this size.
        std::uint64_t promisedEnd = 0;

        /// Follows the list whose EMPTY_LIST the cursor has just read, and stops after it. For any other list, this is
        /// empty and the cursor stays where it was.
        static std::optional<Layout> read(Cursor& cursor, const std::stop_token& stop);
    };

    NumberList(SharedBytes source, Layout layout) : m_source(std::move(source)), m_layout(std::move(layout)) {}

    const Layout& layout() const { return m_layout; }
    const ByteSource& source() const { return *m_source; }

    std::uint64_t size() const override { return elementCount(m_layout.shape) * sizeOf(m_layout.dtype); }
    bool seeksCheaply() const override { return m_source->seeksCheaply(); }

    /// The opcodes that fill an empty list with the same numbers, without frames and without the memo.
    void writeItems(Splice& out) const;

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override;

    SharedBytes m_source;
    Layout m_layout;
};

using SharedNumberList = std::shared_ptr<const NumberList>;

} // namespace ckpt::pickle
