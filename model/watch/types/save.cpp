#include "model/watch/types/save.h"

#include "model/layouts/saves.h"
#include "model/watch/types/judgement.h"

#include <algorithm>
#include <cmath>

namespace ckpt::watch {
namespace {

/// Each save has the whole log so far. The worst of each stretch is kept, since a spike is what one looks for.
std::vector<LoggedLoss> thinned(std::span<const LoggedLoss> log)
{
    constexpr std::size_t most = 500;
    const std::size_t stretch = log.size() / most + 1;
    const auto badness = [](const LoggedLoss& each) { return std::isnan(each.loss) ? HUGE_VAL : each.loss; };
    std::vector<LoggedLoss> kept;
    for (std::size_t start = 0; start < log.size(); start += stretch)
        kept.push_back(std::ranges::max(log.subspan(start, std::min(stretch, log.size() - start)), {}, badness));
    return kept;
}

std::vector<bool> tensorsWith(const Judgement& judgement, bool (*matches)(Verdict))
{
    std::vector<bool> found(judgement.manifest->tensorIds().size());
    for (const Finding& finding : judgement.diagnosis.findings) {
        for (const TensorId tensor : finding.tensors)
            found[indexOf(tensor)] = found[indexOf(tensor)] || matches(finding.verdict());
    }
    return found;
}

} // namespace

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
    if (manifest.composition())
        losses = thinned(manifest.composition()->losses);
    headline = diagnosis.headline;
    if (isBad()) {
        remedy = diagnosis.findings.front().remedy;
        snippet = diagnosis.findings.front().snippet;
    }

    const std::vector<bool> isNonFinite =
        tensorsWith(judgement, [](Verdict each) { return each == Verdict::NonFinite; });
    const std::vector<bool> isDoubted = tensorsWith(judgement, isBadSave);
    figures.clear();
    std::vector<std::string> paths;
    for (const TensorId tensor : followedTensors(manifest)) {
        paths.push_back(manifest.pathOf(tensor));
        TensorFigures& kept = figures.emplace_back();
        if (const Summary* summary = judgement.results.summaryOf(tensor); summary && summary->hasFinite())
            kept = {summary->finite(), summary->mean(), summary->deviation(), summary->norm()};
        kept.isNonFinite = isNonFinite[indexOf(tensor)];
        kept.isDoubted = isDoubted[indexOf(tensor)];
        kept.isMatrix = isMatrix(manifest.tensor(tensor).shape());
        kept.isTrainingState = manifest.isTrainingState(manifest.tensor(tensor).mainName);
        kept.role = diagnosis.roles.of(tensor);
        kept.tensor = tensor;
    }
    names = std::make_shared<const std::vector<std::string>>(std::move(paths));
}

} // namespace ckpt::watch
