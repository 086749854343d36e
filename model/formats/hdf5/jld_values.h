#pragma once

#include "model/formats/hdf5/catalog.h"

/// JLD keeps a struct as a record of a committed type, whose attribute "julia type" names it. A field that is not plain
/// bits is a reference to a dataset in /_refs. JLD refuses to save a pointer, so no file of it holds a GPU array.
namespace ckpt::hdf5 {

/// A datum, and the name of its Julia type or of its elements'.
struct TypedDatum {
    const Datum* datum;
    std::string_view type;
};

/// "Core.Tuple{Core.Int64}" is a "Tuple".
std::string_view baseNameOf(std::string_view type);

/// A member is called "weight_", or "stride_3" where its type is the third in /_types.
std::string_view fieldNameOf(const Datum& member);

/// The Julia types of a JLD file's data, and the plain values among them.
class JldValues {
public:
    explicit JldValues(Catalog& catalog) : m_catalog(catalog) {}

    /// `link` is one of /_types. Throws for damage.
    void learnType(const Link& link);

    DType dtypeOf(const Dataset& dataset);
    TypedDatum elementsOf(const Object& object);
    TypedDatum memberOf(const Datum& member);

    /// Empty for what needs a node of its own.
    std::optional<Value> plainValue(const TypedDatum& typed);

private:
    std::optional<Value> plainValue(const TypedDatum& typed, int& referencesLeft);
    std::optional<Value> referredValue(Address address, int& referencesLeft);

    Catalog& m_catalog;
    std::unordered_map<Address, std::string_view> m_typesByAddress;
    std::unordered_map<std::uint64_t, std::string_view> m_typesByNumber;
};

} // namespace ckpt::hdf5
