#pragma once

#include "model/formats/jld2/encodings.h"
#include "model/formats/jld2/records.h"
#include "model/formats/julia/tree.h"

namespace ckpt::jld2 {

/// How a Buffer lies in its file, so that an edit can copy it without understanding it.
struct StoredArray {
    const Encoding* encoding;
    ByteRange range;
    std::string filters;
    bool isOneRun;
};

/// Turns the objects of a file into Julia values. What damage takes becomes a Lost object, and the rest goes on.
class Decoder {
public:
    Decoder(const SharedBytes& file, julia::Contents& contents);

    RecordReader& records() { return m_records; }
    const Encodings& encodings() const { return m_encodings; }

    /// Says why the file ends early. Whatever lies past the end is put down to that.
    void blameMissingBytesOn(const Finding* cause) { m_missingBytes = cause; }

    /// Says why objects may be unfinished: their bytes are zeros from some point on.
    void blameUnwrittenBytesOn(const Finding* cause, Address lastObject);

    /// A group, a dataset's value, or a committed datatype's Julia type.
    julia::Ref objectAt(Address address);

    /// Decodes all that a committed datatype refers to, even if no dataset uses it.
    void decodeType(Address address);

    /// Whether an object was in a form that we do not read. Whatever it holds is missing from the graph.
    bool hasSkippedObjects() const { return m_hasSkippedObjects; }

    /// Decodes every type that the file lists, which tells what kinds of value a skipped object may hold.
    void decodeListedTypes(Address root);

    bool hasDecoded(Address address) const { return m_objects.has(address); }

    /// Whether something that is not inside the object has referred to it since it was first decoded.
    bool isReferredTo(Address address) const { return m_referredTo.contains(address); }

    /// Reports a checksum that fails. The caller decides how far to trust the rest.
    ObjectHeader checkedHeaderAt(Address address);

    julia::Ref valueOf(const Attribute& attribute);
    julia::Refs valuesOf(const Attribute& attribute);

    /// Null for a Buffer that is not from this file.
    const StoredArray* storedArray(const julia::Object* buffer) const;

    /// Attributes that a user added, which are no part of any value.
    std::uint64_t foreignAttributes() const { return m_foreignAttributes; }

private:
    // Objects, in datasets.cpp.
    const Finding* reportDamage(const Error& error, Address address);
    const Finding* checksumFailure(const ObjectHeader& header);
    julia::Ref readObject(Address address);
    julia::Ref readGroup(const ObjectHeader& header);
    julia::Ref readDataset(const ObjectHeader& header, Address address);
    julia::Ref readBuffer(const ObjectHeader& header, const Encoding& encoding, Shape shape, Address address);
    julia::Ref readArray(const ObjectHeader& header, const Encoding& encoding, Shape shape);
    bool mayBeUnwritten(const DataLayout& layout, Address address) const;
    Bytes readToDecode(const ByteSource& values);
    Bytes bytesOf(const ObjectHeader& header, const Encoding& encoding, std::uint64_t count);

    // Elements, in decoder.cpp. Bytes that fall short of an element are lost.
    julia::Ref decode(const Encoding& encoding, ByteSpan bytes, julia::Form form);
    julia::Refs decodeEach(const Encoding& encoding, ByteSpan bytes, std::uint64_t count);
    julia::Ref decodeStored(const Encoding& encoding, ByteSpan bytes, julia::Form form);
    julia::Ref decodeCompound(const Encoding& encoding, ByteSpan bytes, julia::Form form);
    julia::Ref decodeVariable(const Encoding& encoding, ByteSpan bytes);
    julia::Ref makeType(const julia::Object* name, const julia::Object* parameters);
    julia::Ref undoHook(julia::Ref type, julia::Ref written);
    julia::Ref makeDict(julia::Ref type, julia::Ref pairs, julia::Form form);
    std::optional<julia::Refs> elementsOf(const julia::Object* array);
    julia::Ref lostBytes(julia::Ref type);

    julia::Contents& m_contents;
    julia::Graph& m_graph;
    RecordReader m_records;
    Encodings m_encodings;
    julia::ObjectMemo<Address> m_objects;
    std::unordered_set<Address> m_referredTo;
    std::deque<StoredArray> m_storedArrays; ///< By `Elements::origin`.
    const Finding* m_missingBytes = nullptr;
    const Finding* m_unwrittenBytes = nullptr;
    Address m_lastObject = undefinedAddress;
    bool m_hasSkippedObjects = false;
    std::uint64_t m_foreignAttributes = 0;
    Budget m_links{limits::nodes};
    Budget m_decodedBytes{limits::textBytes}; ///< Datasets can be compressed, and can overlap.
    std::size_t m_objectDepth = 0;
    std::size_t m_compoundDepth = 0;
    std::size_t m_sequenceDepth = 0;
};

} // namespace ckpt::jld2
