#include "model/export/cure.h"

#include "model/export/survey.h"

#include <algorithm>

namespace ckpt {
namespace {

/// Whether values are lost in a way that another checkpoint can make good.
bool wantsDonor(const Checkpoint& checkpoint, const Finding& finding)
{
    if (finding.code == FindingCode::ZeroRun)
        return true;
    if (finding.verdict() == Verdict::PointerOnly)
        return !finding.tensors.empty() && !checkpoint.tensor(finding.tensors.front()).isPlaceholder;

    // A missing shard is better fetched.
    return finding.verdict() == Verdict::Corrupt && checkpoint.tensorIds().size() > 0 &&
           finding.code != FindingCode::MissingShard;
}

bool canBeWrittenAnew(const std::string& target)
{
    return std::ranges::any_of(conversionFileTypes(), [&](const FileType& type) {
        return std::ranges::count(type.extensions, extensionOf(target)) > 0;
    });
}

} // namespace

std::optional<CuringExport> cureFor(const Checkpoint& checkpoint, const Diagnosis& diagnosis)
{
    CuringExport cure;
    bool isNeeded = false;
    for (const Finding& finding : diagnosis.findings) {
        const bool isFault = finding.verdict() != Verdict::Healthy && finding.code != FindingCode::NotScanned;
        if (!isFault && (finding.code != FindingCode::WillNotLoad || finding.cure == Cure::None))
            continue;
        if (finding.cure == Cure::None && !wantsDonor(checkpoint, finding))
            return std::nullopt;
        isNeeded = true;
        cure.needsDonor = cure.needsDonor || finding.cure == Cure::None;
        cure.weightsOnly = cure.weightsOnly || finding.cure == Cure::WeightsOnly;
    }
    if (!isNeeded || diagnosis.hasWrongDigest)
        return std::nullopt;

    if (cure.weightsOnly)
        cure.target = taggedTarget(checkpoint, "weights");
    else
        cure.target = taggedTarget(checkpoint, diagnosis.verdict == Verdict::DeviceTagged ? "cpu" : "mended");
    if (cure.weightsOnly && (checkpoint.files().size() > 1 || !canBeWrittenAnew(cure.target)))
        cure.target += ".pt";
    return cure;
}

} // namespace ckpt
