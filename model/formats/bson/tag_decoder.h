#pragma once

#include "model/formats/bson/elements.h"

#include <map>

namespace ckpt::bson {

/// Gives BSON.jl's tagged documents their meaning as Julia values. It throws for one that breaks the rules.
class TagDecoder {
public:
    TagDecoder(SharedBytes file, julia::Graph& graph) : m_file(std::move(file)), m_graph(graph) {}

    julia::Ref valueOf(const Element& element);
    julia::Ref decodeDocument(const Element& document);

private:
    julia::Refs valuesOf(const Element& array);
    julia::Ref decodeGroup(const Element& document);
    julia::Ref decodeType(const Element& document);
    julia::Ref decodeArray(const Element& document);
    julia::Ref decodeStruct(const Element& document);
    julia::Ref decodeDict(julia::Ref type, const julia::Refs& halves, const Finding* damage);
    julia::Ref decodeOther(const Element& document, const std::string& tag);

    julia::Ref buffer(julia::Ref type, Shape shape, const Element& data);

    SharedBytes m_file;
    julia::Graph& m_graph;
    Budget m_entries{limits::nodes};
    std::map<std::tuple<julia::Ref, std::size_t, bool>, const julia::Fields*> m_structFields;
    std::map<std::vector<std::string>, const julia::Fields*> m_documentFields;
};

} // namespace ckpt::bson
