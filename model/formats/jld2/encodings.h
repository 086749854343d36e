#pragma once

#include "model/codecs/julia/declared_types.h"
#include "model/formats/jld2/datatype.h"
#include "model/formats/jld2/object_header.h"

namespace ckpt::jld2 {

class Decoder;

/// A datatype with the Julia types that JLD2 attaches to it: all that it takes to decode an element.
struct Encoding {
    /// A struct's field is a member of the compound, or else the one value that its type has.
    struct Field {
        std::size_t member = 0;
        julia::Ref constant = nullptr;
    };

    const Datatype* datatype = nullptr;
    julia::Ref type = nullptr;        ///< Null for text, a reference, or a compound that was not committed.
    julia::Ref writtenType = nullptr; ///< What a serialization hook turned `type` into, if there was one.
    bool isCommitted = false;
    bool isEmpty = false; ///< The type has no data, and the datatype is a mere placeholder.
    std::vector<const Encoding*> members{};
    std::vector<Field> fields{};
    const julia::Fields* names = nullptr;

    julia::Ref storedType() const { return writtenType ? writtenType : type; }

    /// Whether an element is a Julia type: a name and references to its parameters.
    bool isTypeRecord() const;
};

/// Works out each datatype of a file once.
class Encodings {
public:
    Encodings(Decoder& decoder, julia::Graph& graph) : m_decoder(decoder), m_graph(graph), m_singletons(graph) {}

    const Encoding& of(const DatatypeUse& use);
    julia::Ref singletonOf(julia::Ref type) { return m_singletons.of(type); }

    /// Format 0.2.0 also names the fields that have no data.
    bool listsAllFields() const { return m_listsAllFields; }

    /// Early versions had no datatype for Bool, and cannot read the one that later ones use.
    bool commitsBool() const { return m_commitsBool; }

private:
    const Datatype& keep(const std::string& message);
    Encoding& plain(const Datatype& datatype);
    const Encoding& committedAt(Address address);
    const Encoding& readCommitted(Address address);
    void readFields(const ObjectHeader& header, Encoding& encoding);

    Decoder& m_decoder;
    julia::Graph& m_graph;
    julia::Singletons m_singletons;
    std::deque<std::string> m_messages;
    std::deque<Datatype> m_datatypes;
    std::deque<Encoding> m_encodings;
    std::unordered_map<std::string, const Encoding*> m_plain;
    std::unordered_map<Address, const Encoding*> m_committed; ///< Null while one is being read.
    std::unordered_map<Address, Error> m_failures;
    std::size_t m_depth = 0;
    bool m_listsAllFields = false;
    bool m_commitsBool = false;
};

} // namespace ckpt::jld2
