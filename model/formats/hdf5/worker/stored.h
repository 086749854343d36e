#pragma once

#include "model/formats/hdf5/worker/datatypes.h"

/// Takes the elements of an attribute or a dataset out of one file, and puts them into another exactly as they were.
namespace ckpt::hdf5 {

/// An encoded `Stored`. Empty where they are too many bytes, or hold references, which mean nothing in another file.
std::string store(std::string attributeName, hid_t type, hid_t space, const ReadElements& read);

/// What the library needs to create and write them again.
class Restored {
public:
    explicit Restored(std::string_view encoded);

    hid_t type() const { return m_type; }
    hid_t space() const { return m_space; }
    ByteSpan elements() const { return asBytes(m_stored.parts.front()); }

private:
    Stored m_stored;
    Id m_type;
    Id m_space;
};

} // namespace ckpt::hdf5
