#pragma once

#include "model/codecs/julia/types.h"
#include "model/formats/jld2/type_table.h"

namespace ckpt::jld2 {

/// Spells each value that is neither an array nor a group as a single element.
class ScalarEncoder {
public:
    struct Dataset {
        spell::TypeUse type;
        Dataspace space;
        Draft data;
    };

    /// `source` is null for a new file. `referenceTo` gives the address of a value that has a dataset of its own.
    ScalarEncoder(Assembler& file, julia::Graph& graph, TypeTable& table, const Encodings* source,
                  std::function<Draft(julia::Ref)> referenceTo);

    /// Commits the types that it needs. What is no Julia value is `ErrorKind::Unsupported`.
    Dataset datasetOf(julia::Ref object);

    /// For a bits type of `size` bytes, alone or in an array.
    TypeTable::Entry numberEntry(julia::Ref type, std::uint64_t size) const;

private:
    struct Scalar {
        TypeTable::Entry entry;
        Draft data{};
        const julia::Object* record = nullptr; ///< The struct whose fields the members are.
    };

    Scalar scalarOf(julia::Ref object);
    Scalar hooked(julia::Ref type, julia::Ref written);
    Scalar structOf(julia::Ref record);
    Scalar unionOf(const julia::Object* object);
    julia::Ref writtenFormOf(const julia::Object* dict);
    Draft fieldListOf(const julia::Object* record);

    Assembler& m_file;
    julia::Graph& m_graph;
    TypeTable& m_table;
    const Encodings* m_source;
    std::function<Draft(julia::Ref)> m_referenceTo;
    julia::TypeResolver m_types;
    std::size_t m_depth = 0;
};

} // namespace ckpt::jld2
