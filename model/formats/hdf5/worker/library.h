#pragma once

#include "model/formats/hdf5/protocol/messages.h"

#include <hdf5.h>

#include <functional>
#include <utility>

namespace ckpt::hdf5 {

/// Silences the library and turns off its plugins, which a file could otherwise have it load.
/// `onProgress` is what `noteProgress` calls, a few times a second at most.
void startLibrary(std::function<void()> onProgress);

/// For each step of long work, so that it is not taken for an endless loop in the library.
void noteProgress();

/// Throws the failure that the library has just recorded. A lack of memory is `ErrorKind::Unsupported`.
[[noreturn]] void throwLibraryError();

/// The library's calls fail with a negative result.
template <typename Result>
Result check(Result result)
{
    if (result < 0)
        throwLibraryError();
    return result;
}

/// Owns any of the library's identifiers.
class Id {
public:
    /// Takes the result of a call, and throws if that failed.
    explicit Id(hid_t id) : m_id(check(id)) {}
    Id(Id&& other) noexcept : m_id(std::exchange(other.m_id, H5I_INVALID_HID)) {}
    Id& operator=(Id&& other) noexcept
    {
        std::swap(m_id, other.m_id);
        return *this;
    }
    ~Id()
    {
        if (m_id >= 0)
            H5Idec_ref(m_id);
    }

    operator hid_t() const { return m_id; }

private:
    hid_t m_id;
};

Shape shapeOf(hid_t space);
Id spaceOf(const Shape& shape); ///< A scalar one for no axes.

} // namespace ckpt::hdf5
