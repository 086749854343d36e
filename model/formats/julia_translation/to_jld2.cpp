#include "model/formats/bson/parser.h"
#include "model/formats/jld2/writer.h"
#include "model/formats/jls/parser.h"
#include "model/formats/julia_translation/translation.h"
#include "model/formats/julia_translation/translator.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

/// JLD2 finds fields by name, which BSON and Serialization do not store. So only the structs that we know can go this
/// way.
class ToJld2 final : public Translator {
public:
    explicit ToJld2(Contents& contents) : Translator(contents, "JLD2", jld2::typesGroupName) {}

private:
    Ref translateStruct(Ref record) override
    {
        if (isType(record->type, "BSON.Undef"))
            return graph().intern({});
        if (record->items.empty())
            return translateSingleton(record);
        Ref copied = beginStruct(record);
        if (!record->hasFieldNames())
            throwUnsupported("the fields of " + displayNameOf(record->type) +
                             ", whose names this file does not store,");

        copied->items = translateEach(record->items);
        Fields fields = {.names = record->fields->names};
        for (std::size_t i = 0; i < copied->items.size(); ++i) {
            Ref item = copied->items[i];
            fields.omitted.push_back(ValueFactory::holdsNoData(item) &&
                                     declaresExactly(copied->type, fields.names[i], factory().typeOf(item)));
        }
        copied->fields = graph().keep(std::move(fields));
        // Of the known structs that can be left with no data, only this one is mutable.
        copied->form = isType(record->type, "Base.RefValue") ? Form::Usual : Form::Inline;
        return copied;
    }

    /// JLD2 stores a field for a mutable struct with no fields, and none for an immutable one. Packages have no use for
    /// the first kind, but a script's struct could be either.
    Ref translateSingleton(Ref record)
    {
        if (mayHaveIdentity(record))
            return beginStruct(record);
        Ref type = translate(record->type);
        if (packageOf(type).empty() && !bareNameOf(type).starts_with('#'))
            throwUnsupported(displayNameOf(type) + ", whose definition this file does not store,");
        return graph().singleton(type);
    }

    /// Whether a field can hold no other type than that of its value. As a rule that type is then a parameter.
    static bool declaresExactly(const Object* structType, std::string_view field, const Object* valueType)
    {
        if (field == "active") // Flux declares it as Union{Bool,Nothing}.
            return false;
        return std::ranges::find(structType->items, valueType) != structType->items.end() ||
               (bareNameOf(structType) == "GroupNorm" && isType(valueType, "Core.Nothing"));
    }

    Ref translateRecords(Ref buffer) override
    {
        throwUnsupported("an array of " + displayNameOf(buffer->type) + ", whose layout this file does not store,");
    }

    void planFile(Contents& contents, WritePlan& plan) override { jld2::planFile(contents, nullptr, plan); }
};

} // namespace

std::optional<WritePlan> bsonToJld2(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    Contents contents(Library::Bson, stop);
    bson::parse(source.openFiles().front(), contents);
    return ToJld2(contents).plan(source, edits);
}

std::optional<WritePlan> jlsToJld2(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    return ToJld2(*jls::parse(source.openFiles().front(), stop)).plan(source, edits);
}

} // namespace ckpt::julia
