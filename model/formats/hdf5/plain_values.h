#pragma once

#include "model/core/limits.h"
#include "model/formats/hdf5/catalog.h"

namespace ckpt::hdf5 {

/// Attributes, and datasets that are not tensors, as plain values. What can only be described is described so that
/// different ones differ.
class PlainValues {
public:
    explicit PlainValues(Catalog& catalog) : m_catalog(catalog) {}

    Value of(const Datum& datum);

private:
    Value convert(const Datum& datum);
    std::string pathOf(Address address);
    void notePathsBelow(Address address, const std::string& path, std::size_t depth);

    Catalog& m_catalog;
    std::unordered_map<Address, std::string> m_paths; ///< Filled when the first reference is met.
    Budget m_pathBytes{limits::textBytes};
};

} // namespace ckpt::hdf5
