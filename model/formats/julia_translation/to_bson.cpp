#include "model/codecs/julia/field_names.h"
#include "model/core/words.h"
#include "model/formats/bson/elements.h"
#include "model/formats/bson/writer.h"
#include "model/formats/jld2/reader.h"
#include "model/formats/julia_translation/translation.h"
#include "model/formats/julia_translation/translator.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

using Names = std::vector<std::string>;

/// BSON needs every field in its place, while JLD2 stores none for a field with no data, such as a `Dense` layer's
/// `relu`. Format 0.2.0 lists those, unless the struct has no others. Format 0.1.1 leaves only a type parameter.
class ToBson final : public Translator {
public:
    explicit ToBson(jld2::ParsedFile& file)
        : Translator(file.contents(), "BSON", bson::backrefsKey),
          m_listsAllFields(file.decoder().encodings().listsAllFields()),
          m_singletons(graph())
    {
    }

private:
    Ref translateStruct(Ref record) override
    {
        const Refs fields = m_listsAllFields && !record->items.empty() ? record->items : restoreFields(record);
        if (fields.empty() && !mayHaveIdentity(record))
            return graph().singleton(translate(record->type));
        Ref copied = beginStruct(record);
        copied->items = translateEach(fields);

        // The new file is read back, so it gets the names that its reader will give it.
        const Fields*& names = m_names[{copied->type, fields.size()}];
        if (!names)
            names = graph().keep(Fields{.names = fieldNamesOf(copied->type, fields.size(), false)});
        copied->fields = names;
        return copied;
    }

    /// The type parameters that may stand for fields that were left out.
    Refs unexplainedParametersOf(const Object* record)
    {
        graph().charge(record->type->items.size() * record->items.size() / mostListed);
        Refs parameters = record->type->items;
        std::erase_if(parameters, [&](Ref parameter) {
            const bool surelyHasData =
                isAmong(parameter->text, {"Core.Any", "Core.Array", "Core.String", "Core.Symbol"});
            const auto isItsValue = [&](Ref item) { return factory().typeOf(item) == parameter && !isNothing(item); };
            return parameter->kind != Kind::Type || dtypeOf(parameter) != DType::Unknown || surelyHasData ||
                   std::ranges::any_of(record->items, isItsValue);
        });
        return parameters;
    }

    Refs restoreFields(Ref record)
    {
        const Refs parameters = unexplainedParametersOf(record);
        const std::vector<Names> versions = knownFieldsOf(record->type);
        for (const Names& names : versions) {
            if (std::optional<Refs> fields = interleave(names, record, parameters))
                return std::move(*fields);
        }
        const auto isComplete = [&](const Names& names) { return interleave(names, record, {}).has_value(); };
        if (versions.empty() ? !parameters.empty() : std::ranges::none_of(versions, isComplete))
            throwUnsupported("the fields of " + displayNameOf(record->type) +
                             ", which this file may not list in full,");
        return record->items;
    }

    /// The stored fields under their names, and the parameters' values in the gaps. Empty if that does not come out
    /// even.
    std::optional<Refs> interleave(const Names& names, const Object* record, const Refs& parameters)
    {
        if (names.size() != record->items.size() + parameters.size())
            return std::nullopt;
        Refs fields;
        auto parameter = parameters.begin();
        for (const std::string& name : names) {
            Ref stored = record->field(name);
            if (!stored && parameter == parameters.end())
                return std::nullopt;
            fields.push_back(stored ? stored : m_singletons.of(*parameter++));
        }
        return fields;
    }

    /// BSON stores the bytes as they are in memory. JLD2's are the same where one kind of number leaves no padding.
    Ref translateRecords(Ref buffer) override
    {
        const bool isVectorOfNumbers = isType(buffer->type, "Core.Tuple") || bareNameOf(buffer->type) == "SArray";
        if (!isVectorOfNumbers || buffer->elements->dtype == DType::Unknown)
            throwUnsupported("an array of " + displayNameOf(buffer->type));
        return graph().add({.kind = Kind::Buffer, .type = translate(buffer->type), .elements = buffer->elements});
    }

    void planFile(Contents& contents, WritePlan& plan) override { bson::planFile(contents.root, plan); }

    bool m_listsAllFields;
    Singletons m_singletons;
    std::map<std::pair<Ref, std::size_t>, const Fields*> m_names;
};

} // namespace

std::optional<WritePlan> jld2ToBson(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    jld2::ParsedFile file(source.openFiles().front(), stop);
    return ToBson(file).plan(source, edits);
}

} // namespace ckpt::julia
