#pragma once

#include "model/formats/python/library.h"

namespace ckpt::python {

/// Turns the objects that hold no tensor and no dictionary into one value each.
class PlainValues {
public:
    PlainValues(Context& context, const Libraries& libraries);

    /// Empty for what needs a group. That includes a list which shares its parts so often that spelling it out would
    /// take far more room than the file does.
    std::optional<Value> valueOf(const Object& object);

    /// The size of the long runs of bytes that were only described.
    std::uint64_t undecodedBytes() const { return m_undecodedBytes; }

private:
    /// Roughly the number of values that the object spells out to, or 0 if it is not plain.
    std::uint64_t weigh(const Object& object);
    std::uint64_t weighCall(const Object& call);
    std::uint64_t weighAll(Graph::Objects objects);
    std::optional<Value> libraryValue(const Object& object);
    Value convert(const Object& object);
    Value largeValue(std::string_view kind, const Object& literal);
    Value textValue(const Object& literal);
    Value bytesValue(const Object& object);
    Value convertCall(const Object& call);
    std::vector<Value> convertAll(Graph::Objects objects);

    Context& m_context;
    const Libraries& m_libraries;
    std::unordered_map<const Object*, std::uint64_t> m_weights;
    // A literal can have any number of uses, and is read for its digest once.
    std::unordered_map<const Object*, Value> m_largeValues;
    std::unordered_map<const Object*, Value> m_longBytes;
    std::uint64_t m_allowance;
    Budget m_madeBytes{limits::textBytes}; ///< The builder sees a list only once all of it is in memory.
    std::uint64_t m_undecodedBytes = 0;
    std::size_t m_depth = 0;
};

} // namespace ckpt::python
