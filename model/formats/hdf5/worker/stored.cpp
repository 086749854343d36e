#include "model/formats/hdf5/worker/stored.h"

#include "model/core/limits.h"
#include "model/io/checked.h"
#include "model/io/wire.h"

#include <algorithm>

namespace ckpt::hdf5 {
namespace {

/// Finds the pointers that stand for strings and lists of variable length, in an order that only the type decides.
class PointerWalk {
public:
    /// Is given where a pointer is kept and how many bytes it leads to, unless they are a C string. Returns the place
    /// at which the walk finds those bytes.
    using Visit = std::function<std::byte*(std::byte* slot, std::optional<std::uint64_t> size)>;

    explicit PointerWalk(Visit visit) : m_visit(std::move(visit)) {}

    void walk(hid_t type, std::byte* elements, std::uint64_t count)
    {
        const NestingGuard guard(m_depth);
        noteProgress();
        const std::size_t size = H5Tget_size(type);
        const H5T_class_t typeClass = H5Tget_class(type);
        const bool isText = H5Tis_variable_str(type) > 0;
        for (std::byte* element = elements; element != elements + count * size; element += size) {
            if (isText) {
                m_visit(element, std::nullopt);
            } else if (typeClass == H5T_VLEN) {
                const Id item(H5Tget_super(type));
                const std::size_t length = load<hvl_t>({element, size}).len;
                walk(item, m_visit(element + offsetof(hvl_t, p), length * H5Tget_size(item)), length);
            } else if (typeClass == H5T_ARRAY) {
                const Id item(H5Tget_super(type));
                walk(item, element, size / std::max<std::size_t>(H5Tget_size(item), 1));
            } else if (typeClass == H5T_COMPOUND) {
                for (int i = 0; i < H5Tget_nmembers(type); ++i)
                    walk(Id(H5Tget_member_type(type, i)), element + H5Tget_member_offset(type, i), 1);
            }
        }
    }

private:
    Visit m_visit;
    std::size_t m_depth = 0;
};

std::byte* pointerIn(const std::byte* slot)
{
    return std::bit_cast<std::byte*>(load<std::uintptr_t>({slot, sizeof(std::uintptr_t)}));
}

void setPointer(std::byte* slot, const std::byte* pointer)
{
    std::memcpy(slot, static_cast<const void*>(&pointer), sizeof pointer);
}

template <typename Encode>
std::string encoded(hid_t id, Encode encode)
{
    std::size_t size = 0;
    check(encode(id, nullptr, &size));
    std::string bytes(size, '\0');
    check(encode(id, bytes.data(), &size));
    return bytes;
}

std::uint64_t countIn(hid_t space)
{
    return check(H5Sget_simple_extent_npoints(space));
}

} // namespace

std::string store(std::string attributeName, hid_t type, hid_t space, const ReadElements& read)
{
    const std::uint64_t size = checkedMultiply(countIn(space), H5Tget_size(type));
    if (size > mostDecodedBytes || H5Tdetect_class(type, H5T_REFERENCE) != 0)
        return {};
    std::vector<Bytes> parts = {Bytes(size)};
    if (size > 0)
        check(read(type, parts.front().data()));

    // Each pointer gives way to a copy of what it leads to. None stays, so equal values are stored alike.
    PointerWalk([&](std::byte* slot, std::optional<std::uint64_t> length) {
        std::byte* const pointee = pointerIn(slot);
        const std::size_t textSize = length || !pointee ? 0 : std::strlen(reinterpret_cast<char*>(pointee));
        parts.emplace_back(pointee, pointee ? pointee + length.value_or(textSize) : nullptr);
        H5free_memory(pointee);
        setPointer(slot, nullptr);
        return parts.back().data();
    }).walk(type, parts.front().data(), countIn(space));

    Stored stored = {std::move(attributeName), encoded(type, H5Tencode), encoded(space, H5Sencode)};
    for (const Bytes& part : parts)
        stored.parts.emplace_back(asText(part));
    return std::string(asText(wire::encode(stored)));
}

Restored::Restored(std::string_view encoded)
    : m_stored(wire::decode<Stored>(asBytes(encoded))),
      m_type(H5Tdecode(m_stored.type.data())),
      m_space(H5Sdecode(m_stored.space.data()))
{
    auto nextPart = [this, next = std::size_t{0}]() mutable {
        return reinterpret_cast<std::byte*>(m_stored.parts.at(next++).data());
    };
    std::byte* const elements = nextPart();
    PointerWalk([&](std::byte* slot, std::optional<std::uint64_t> /*length*/) {
        setPointer(slot, nextPart());
        return pointerIn(slot);
    }).walk(m_type, elements, countIn(m_space));
}

} // namespace ckpt::hdf5
