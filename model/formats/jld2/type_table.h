#pragma once

#include "model/formats/jld2/encodings.h"
#include "model/formats/jld2/messages.h"

#include <functional>
#include <map>

namespace ckpt::jld2 {

/// The committed datatypes of a new file, which tie HDF5's layouts to Julia's types.
class TypeTable {
public:
    struct Entry {
        std::string datatype;
        julia::Ref type = nullptr; ///< Null for a datatype that speaks for itself.
        julia::Ref writtenType = nullptr;
        bool isEmpty = false;
    };

    /// `labelOf` gives the dataset for a type's parameter.
    TypeTable(Assembler& file, julia::Graph& graph, std::function<Label(julia::Ref)> labelOf);

    static std::string recordDatatype();

    /// A type as an element: its name, and references to its parameters.
    Draft recordOf(julia::Ref type);

    /// A variable-length element of references to these, or an unset one if there are none.
    Draft referencesTo(const julia::Refs& objects);

    /// `attributes` runs only when the entry is new.
    Label commit(const Entry& entry, const std::function<Draft()>& attributes = {});
    spell::TypeUse useOf(const Entry& entry, const std::function<Draft()>& attributes = {});

    /// A datatype of the source file, for elements that are copied as they are.
    spell::TypeUse useOf(const Encoding& encoding);

    /// The links of the group that lists them all. JLD2 knows no type that is not in it.
    Draft links() const;

private:
    Label commit(const Encoding& encoding);
    Draft typeAttribute(std::string_view name, julia::Ref type);

    Assembler& m_file;
    julia::Graph& m_graph;
    std::function<Label(julia::Ref)> m_labelOf;
    std::map<std::tuple<julia::Ref, julia::Ref, std::string>, Label> m_labels;
    std::vector<Label> m_order;
    std::unordered_map<julia::Ref, Draft> m_records;
};

} // namespace ckpt::jld2
