#pragma once

#include "model/formats/contract/write_plan.h"
#include "model/formats/julia/tree.h"
#include "model/formats/julia/value_factory.h"

namespace ckpt::julia {

/// Copies values that one format has read into the form that the other's writer needs. What was one object stays one.
class Translator {
public:
    Translator(const Translator&) = delete;
    Translator& operator=(const Translator&) = delete;
    virtual ~Translator() = default;

    /// Applies the edits to the contents, which `source` was read from, and plans the new file.
    std::optional<WritePlan> plan(const Checkpoint& source, const Edits& edits);

protected:
    /// No variable may have the `reservedName`.
    Translator(Contents& contents, std::string_view formatName, std::string_view reservedName);

    Graph& graph() { return m_contents.graph; }
    ValueFactory& factory() { return m_factory; }

    Ref translate(Ref object);
    Refs translateEach(const Refs& objects);

    /// A struct of the translated type with no fields yet, to which a cycle through the `original` will lead.
    Ref beginStruct(Ref original);

    /// For a struct with no fields: whether two of its type can differ, as those of a mutable one do.
    static bool mayHaveIdentity(const Object* record);

    /// Throws `ErrorKind::Unsupported`.
    [[noreturn]] void throwUnsupported(const std::string& what) const;

    virtual Ref translateStruct(Ref record) = 0;

    /// For an array whose elements are in the file's bytes and are no numbers.
    virtual Ref translateRecords(Ref buffer) = 0;

    virtual void planFile(Contents& contents, WritePlan& plan) = 0;

private:
    Ref copy(Ref object);
    Ref copyVariables(const Object* root);
    Ref copyDictionary(Ref dictionary);
    Ref copyArray(Ref array);
    /// A vector or array of `items` that are translated already.
    Ref arrayOf(const Object* original, Refs items);
    Ref copyBuffer(Ref buffer);
    Ref copyTuple(const Object* tuple);

    /// Null if the other format cannot spell it.
    Ref tryType(Ref type);

    Contents& m_contents;
    ValueFactory m_factory;
    std::string_view m_formatName;
    std::string_view m_reservedName;
    std::unordered_map<const Object*, Ref> m_copies;
    std::size_t m_depth = 0;
};

} // namespace ckpt::julia
