#pragma once

#include "model/formats/jld2/assembler.h"
#include "model/formats/jld2/datatype.h"

/// The messages of an object header, spelled as JLD2 spells them. It compares some of them byte by byte.
namespace ckpt::jld2::spell {

struct Member {
    std::string name;
    std::string datatype;
};

/// A datatype message, or a use of a committed datatype.
struct TypeUse {
    Draft draft;
    bool isShared = false;

    static TypeUse plain(std::string_view datatype) { return {Draft(datatype)}; }
    static TypeUse committed(Label label);
};

/// The datatype for a type such as Core.Float32. Empty for those that HDF5 has none for.
std::string numberType(std::string_view juliaName);
std::string opaqueType(std::uint64_t size);
std::string referenceType();
std::string textType();
std::string sequenceType(std::string_view element);
std::string compoundType(std::span<const Member> members);

/// Refuses a body that is too large for HDF5.
Draft message(MessageType type, const Draft& body, std::uint8_t flags = 0);

Draft attribute(std::string_view name, const TypeUse& type, const Dataspace& space, const Draft& data);
Draft link(std::string_view name, Label target);

/// The messages that come before the links of a group.
Draft groupStart();

/// The messages that come before a dataset's filters and layout.
Draft datasetStart(const TypeUse& type, const Dataspace& space, const Draft& attributes);

Draft compactLayout(const Draft& values);
Draft contiguousLayout(Label values, std::uint64_t size);
Draft chunkLayout(Label chunk, std::uint64_t size, const Shape& shape, std::uint64_t elementSize);

/// JLD2 expects a header to end in room for a continuation, so that it can append to the file.
Draft roomToContinue();

} // namespace ckpt::jld2::spell
