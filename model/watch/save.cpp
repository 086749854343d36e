#include "model/watch/save.h"

#include "model/analysis/compare/difference.h"
#include "model/io/error.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace ckpt::watch {
namespace {

/// Integers are counters, indices and masks, which say nothing of how training goes.
std::vector<TensorId> followedTensors(const Checkpoint& checkpoint)
{
    std::vector<TensorId> tensors;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Tensor& tensor = checkpoint.tensor(id);
        if (!isInteger(tensor.dtype()) && checkpoint.node(tensor.mainName).role != NodeRole::Part)
            tensors.push_back(id);
    }
    return tensors;
}

/// The tensors that had values when the save was judged, by name.
std::unordered_map<std::string_view, TensorReader> readersOf(const Save& save, const std::stop_token& stop)
{
    const SharedCheckpoint checkpoint = openCandidate(save.candidate, stop);
    const std::vector<TensorId> tensors = followedTensors(*checkpoint);
    std::unordered_map<std::string_view, TensorReader> readers;
    for (std::size_t i = 0; tensors.size() == save.figures.size() && i < tensors.size(); ++i) {
        if (save.figures[i].count > 0 && checkpoint->tensor(tensors[i]).status == TensorStatus::Ok)
            readers.try_emplace((*save.names)[i], *checkpoint, tensors[i]);
    }
    return readers;
}

} // namespace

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
    const Checkpoint& checkpoint = *judgement.checkpoint;
    const Diagnosis& diagnosis = judgement.diagnosis;
    state = State::Judged;
    verdict = diagnosis.verdict;
    headline = diagnosis.headline;
    if (isBad()) {
        remedy = diagnosis.findings.front().remedy;
        snippet = diagnosis.findings.front().snippet;
    }

    std::vector<bool> isSpoiled(checkpoint.tensorIds().size());
    for (const Finding& finding : diagnosis.findings) {
        for (const TensorId tensor : finding.tensors)
            isSpoiled[indexOf(tensor)] = isSpoiled[indexOf(tensor)] || finding.verdict() == Verdict::NonFinite;
    }
    figures.clear();
    std::vector<std::string> paths;
    for (const TensorId tensor : followedTensors(checkpoint)) {
        paths.push_back(checkpoint.pathOf(tensor));
        TensorFigures& kept = figures.emplace_back();
        if (const Summary* summary = judgement.results.summaryOf(tensor); summary && summary->hasFinite())
            kept = {summary->finite(), summary->mean(), summary->deviation(), summary->norm()};
        kept.isSpoiled = isSpoiled[indexOf(tensor)];
        kept.isMatrix = isMatrix(checkpoint.tensor(tensor).shape());
        kept.role = diagnosis.roles.of(tensor);
        kept.tensor = tensor;
    }
    names = std::make_shared<const std::vector<std::string>>(std::move(paths));
}

Movement measureMovement(const Save& earlier, const Save& later, const Effort& effort)
{
    Movement unknown = {earlier.id, std::vector<double>(later.figures.size(), NAN)};
    try {
        Movement movement = unknown;
        const auto before = readersOf(earlier, effort.stop);
        const auto after = readersOf(later, effort.stop);
        for (std::size_t i = 0; i < later.names->size(); ++i) {
            const auto a = before.find((*later.names)[i]);
            const auto b = after.find((*later.names)[i]);
            if (a != before.end() && b != after.end() && a->second.shape() == b->second.shape())
                movement.distances[i] = compareTensors(a->second, b->second, {}, effort).l2();
        }
        if (earlier.candidate.isCurrent() && later.candidate.isCurrent())
            return movement;
    } catch (const Error&) {
        throwIfCancelled(effort.stop); // Anything else means that a file went or changed meanwhile.
    }
    return unknown;
}

} // namespace ckpt::watch
