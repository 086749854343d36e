#include "model/watch/types/save.h"

#include "model/layouts/saves.h"
#include "model/watch/types/judgement.h"

#include <algorithm>

namespace ckpt::watch {

std::vector<TensorId> followedTensors(const Manifest& manifest)
{
    std::vector<TensorId> tensors;
    for (const TensorId id : manifest.tensorIds()) {
        const Tensor& tensor = manifest.tensor(id);
        if (!isInteger(tensor.dtype()) && manifest.node(tensor.mainName).role != NodeRole::Part)
            tensors.push_back(id);
    }
    return tensors;
}

bool isBadSave(Verdict verdict)
{
    return verdict >= Verdict::Suspect && verdict <= Verdict::Corrupt;
}

bool Save::hasValues() const
{
    return std::ranges::any_of(figures, [](const TensorFigures& each) { return each.count > 0; });
}

void Save::record(const Judgement& judgement)
{
    const Manifest& manifest = *judgement.manifest;
    const Diagnosis& diagnosis = judgement.diagnosis;
    state = State::Judged;
    verdict = diagnosis.verdict;
    step = manifest.composition() ? manifest.composition()->step : std::nullopt;
    if (!step && !candidate.folder.empty())
        step = layouts::stepInName(fileNameOf(candidate.name));
    headline = diagnosis.headline;
    if (isBad()) {
        remedy = diagnosis.findings.front().remedy;
        snippet = diagnosis.findings.front().snippet;
    }

    std::vector<bool> isNonFinite(manifest.tensorIds().size());
    for (const Finding& finding : diagnosis.findings) {
        for (const TensorId tensor : finding.tensors)
            isNonFinite[indexOf(tensor)] = isNonFinite[indexOf(tensor)] || finding.verdict() == Verdict::NonFinite;
    }
    figures.clear();
    std::vector<std::string> paths;
    for (const TensorId tensor : followedTensors(manifest)) {
        paths.push_back(manifest.pathOf(tensor));
        TensorFigures& kept = figures.emplace_back();
        if (const Summary* summary = judgement.results.summaryOf(tensor); summary && summary->hasFinite())
            kept = {summary->finite(), summary->mean(), summary->deviation(), summary->norm()};
        kept.isNonFinite = isNonFinite[indexOf(tensor)];
        kept.isMatrix = isMatrix(manifest.tensor(tensor).shape());
        kept.isTrainingState = manifest.isTrainingState(manifest.tensor(tensor).mainName);
        kept.role = diagnosis.roles.of(tensor);
        kept.tensor = tensor;
    }
    names = std::make_shared<const std::vector<std::string>>(std::move(paths));
}

} // namespace ckpt::watch
