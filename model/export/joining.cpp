#include "model/export/joining.h"

#include "model/core/text.h"
#include "model/layouts/folder_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ckpt {
namespace {

void noteTrainingState(const Manifest& source, ExportPreview& preview)
{
    std::vector<std::string> names;
    for (NodeId group = source.weightsNode(), below = rootNode;;
         below = std::exchange(group, source.node(group).parent)) {
        for (const NodeId id : source.children(group)) {
            if (id != below && source.isTrainingState(id))
                names.push_back(printable(source.pathOf(id)));
        }
        if (group == rootNode)
            break;
    }
    if (!names.empty())
        preview.notes.push_back("Only the weights are written. An export to .pt also keeps " + listInWords(names, 8) +
                                ".");
}

} // namespace

bool takesOnlyWeights(const Manifest& source, const Format& target, const ExportRequest& request)
{
    // A packed weight's arrays can lie in several shards, so such a folder is either copied or written anew.
    const bool changesPacked =
        (source.hasPackedArrays() || (source.composition() && !source.composition()->joinedExtension.empty())) &&
        (request.dropLost || !request.donor.empty() || !request.stripPrefix.empty() ||
         request.devices.moves(Placement::cpu()));
    const bool needsNewFolder = source.isSplit() || request.weightsOnly || request.dtype || changesPacked;
    return source.composition() && request.coversWholeFile() &&
           (target.isFlat || (&target == &folderFormat() && needsNewFolder));
}

bool dropsTrainingState(const Manifest& source, const Diagnosis& diagnosis, const ExportRequest& request)
{
    return request.dropLost && request.donor.empty() && request.coversWholeFile() &&
           std::ranges::any_of(diagnosis.findings, [&](const Finding& finding) {
               return finding.verdict() == Verdict::Corrupt && source.concernsOnlyTrainingState(finding);
           });
}

void judgeJoin(const Manifest& source, const Diagnosis& diagnosis, const ExportRequest& request, ExportPreview& preview)
{
    if (!source.composition())
        return;
    std::set<FindingCode> said;
    for (const Finding& finding : diagnosis.findings) {
        const FindingCode code = finding.code;
        if (finding.excused || (request.leavesTrainingState && source.concernsOnlyTrainingState(finding)))
            continue;
        const bool isAmbiguous =
            code == FindingCode::NotJoined || code == FindingCode::MixedSaves || code == FindingCode::ReplicasDiffer;
        if (isAmbiguous && source.isSplit() && request.coversWholeFile())
            throw Refusal(fmt::format("{} cannot be joined. {} {}", source.path(), finding.message, finding.remedy));
        const bool isCaveat = code == FindingCode::MixedSaves || code == FindingCode::ShadowedWeights ||
                              code == FindingCode::RoundedWeights || code == FindingCode::ConfigMismatch;
        if (isCaveat && said.insert(code).second)
            preview.warnings.push_back({finding.message});
    }
    if (request.leavesTrainingState)
        noteTrainingState(source, preview);
}

} // namespace ckpt
