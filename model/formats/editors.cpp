#include "model/formats/editors.h"

#include "model/formats/bson/bson_format.h"
#include "model/formats/jld2/jld2_format.h"
#include "model/formats/julia_translation/translation.h"

namespace ckpt {

Editor editorFor(const Format& source, const Format& target)
{
    if (&source == &jld2::format() && &target == &bson::format())
        return julia::jld2ToBson;
    if (&source == &bson::format() && &target == &jld2::format())
        return julia::bsonToJld2;
    return &source == &target ? source.edit : nullptr;
}

} // namespace ckpt
