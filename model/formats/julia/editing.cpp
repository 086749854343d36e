#include "model/formats/julia/editing.h"

#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/julia/entry_edits.h"
#include "model/formats/julia/flat_names.h"
#include "model/formats/julia/rewriter.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

std::string inWords(const std::set<std::string>& names)
{
    return listInWords(std::vector(names.begin(), names.end()));
}

bool isTrailingBytes(const Finding& finding)
{
    return finding.code == FindingCode::TrailingBytes;
}

void addNotes(const Contents& contents, const Rewriter::Effects& effects, WritePlan& plan)
{
    if (!effects.demotedTypes.empty())
        plan.notes.push_back("Some structs cannot be rebuilt from what is left, and become tuples of their fields: " +
                             inWords(effects.demotedTypes) + ".");
    if (effects.demotedTypes.contains("Optimisers.Leaf"))
        plan.notes.emplace_back("Optimisers does not update a weight that has no Leaf. Call `setup` again before "
                                "training goes on.");
    if (!effects.typesWithGaps.empty())
        plan.notes.push_back("Fields of " + inWords(effects.typesWithGaps) +
                             " now hold `nothing`. If the struct declares them as arrays, Julia will refuse that; fill "
                             "them from another checkpoint instead.");
    if (!effects.deviceTypes.empty())
        plan.notes.push_back("These are no arrays and stay as they were, so loading them needs their package: " +
                             inWords(effects.deviceTypes) + ".");
    if (!effects.generatorTypes.empty())
        plan.notes.push_back("Julia's default random number generator takes the place of " +
                             inWords(effects.generatorTypes) + ", as in `cpu(model)`. It gives other numbers.");
    if (std::ranges::find(contents.findings, FindingCode::ChecksumMismatch, &Finding::code) != contents.findings.end())
        plan.notes.emplace_back("A record that fails its checksum may also have held plain values or the names of "
                                "types. Those are written as they were read, so check them.");
}

/// The tree itself is dropped, since the source has the same one.
TreeIndex indexOfTree(const Contents& contents)
{
    CheckpointBuilder again({}, contents.graph.stopToken());
    return buildTree(contents, again);
}

} // namespace

bool needsNoEditing(const Contents& contents, const Edits& edits)
{
    const auto namesGpu = [](const Object& object) {
        return isGpuArrayType(&object) || isGpuArray(&object) || isOfGpuPackage(&object) ||
               bareNameOf(&object) == "KnetJLD";
    };
    return edits.onlyMovesDevices() && std::ranges::all_of(contents.findings, isTrailingBytes) &&
           std::ranges::none_of(contents.graph.objects(), namesGpu);
}

WritePlan planCopy(const Checkpoint& source)
{
    const SharedFile& file = source.openFiles().front();
    WritePlan plan = {.size = file->size()};
    for (const Finding& finding : source.findings()) {
        if (isTrailingBytes(finding) && finding.extent)
            plan.size = finding.extent->range.offset;
    }
    plan.files = {PlannedFile::copyOf(slice(file, {0, plan.size}))};
    noteTrailingBytes(source, plan.notes);
    return plan;
}

void refuseToLoseStructs(const Contents& contents, const Error& error)
{
    if (error.kind() != ErrorKind::Unsupported)
        throw error;
    const auto hasOwnType = [](const Object* object) {
        return object->kind == Kind::Struct && !object->items.empty() && !isNamedTuple(object) &&
               packageOf(object->type) != "JLD2";
    };
    std::set<std::string> types;
    for (const Object* record : reachableFrom(contents.root, hasOwnType))
        types.insert(displayNameOf(record->type));
    if (!types.empty())
        throw Error(ErrorKind::Refused, std::string(error.what()) +
                                            " The new file would have named tuples in place of " + inWords(types) +
                                            ", and code that needs those types would fail or do nothing. Export the "
                                            "weights only, or load the file in Julia and save it again.");
}

std::optional<WritePlan> applyEdits(Contents& contents, const Checkpoint& source, const Edits& edits,
                                    const Translate& translate)
{
    const TreeIndex index = indexOfTree(contents);
    source.throwIfChanged();
    if (!editEntries(contents, source, index, edits))
        return std::nullopt;

    Rewriter rewriter(contents.graph, contents.root);
    for (const auto& [node, name] : edits.renames) {
        const TreeIndex::Key& entry = index.keys.at(indexOf(node));
        if (!rewriter.rename(entry.dictionary, entry.key, name))
            return std::nullopt;
    }
    std::map<TensorId, Ref> arrays;
    for (const TensorId id : source.tensorIds()) {
        if (Ref identity = indexOf(id) < index.tensors.size() ? index.tensors[indexOf(id)] : nullptr)
            arrays[id] = identity;
    }
    for (const auto& [id, identity] : arrays) {
        const TensorStatus status = source.tensor(id).status;
        if (const auto fill = edits.fills.find(id); fill != edits.fills.end()) {
            if (!hasJuliaType(fill->second.dtype()))
                throw Error(ErrorKind::Refused, "Julia has no type for the " +
                                                    std::string(nameOf(fill->second.dtype())) +
                                                    " values that would fill " + source.pathOf(id) + ".");
            rewriter.fill(identity, fill->second);
        } else if (edits.drops.contains(id)) {
            rewriter.drop(identity);
        } else if (status == TensorStatus::PointerOnly || status == TensorStatus::Corrupt) {
            throw Error(ErrorKind::Refused, "The values of " + source.pathOf(id) + " are not in this file.");
        }
    }

    contents.root = rewriter.rewrite(contents.root);
    for (auto& [id, array] : arrays)
        array = rewriter.rewrite(array);
    if (translate) {
        contents.root = translate(contents.root);
        for (auto& [id, array] : arrays)
            array = translate(array);
    }
    WritePlan plan;
    addNotes(contents, rewriter.effects(), plan);
    noteTrailingBytes(source, plan.notes);
    predictFlatNames(source, arrays, contents, plan);
    return plan;
}

} // namespace ckpt::julia
