#include "model/analysis/roles/training_record.h"

#include "model/core/words.h"

#include <cmath>

namespace ckpt {
namespace {

/// JSON has no NaN, so a diverged run's loss is text.
std::optional<double> numberIn(const Value* value)
{
    if (value && isAmong(value->text, {"NaN", "Infinity"}))
        return NAN;
    if (!value || !value->isNumber())
        return std::nullopt;
    return value->kind == Value::Kind::Real ? value->real : static_cast<double>(value->integer);
}

std::optional<double> numberAt(const Manifest& checkpoint, const ScanResults& results, NodeId id)
{
    if (checkpoint.node(id).kind == NodeKind::Value)
        return numberIn(&checkpoint.valueAt(id));
    const Summary* summary =
        checkpoint.node(id).kind == NodeKind::Tensor ? results.summaryOf(checkpoint.tensorAt(id)) : nullptr;
    if (!summary || summary->count() != 1)
        return std::nullopt;
    return summary->hasFinite() ? summary->mean() : NAN;
}

std::optional<std::uint64_t> stepIn(std::optional<double> number)
{
    return number >= 0.0 && number < 1e18 ? std::optional(static_cast<std::uint64_t>(*number)) : std::nullopt;
}

} // namespace

TrainingRecord TrainingRecord::of(const Manifest& checkpoint, const Roles& roles, const ScanResults& results)
{
    TrainingRecord record;
    if (const std::optional<Composition>& composition = checkpoint.composition()) {
        record.step = composition->step;
        if (!composition->losses.empty())
            record.loss = composition->losses.back().loss;
    }
    for (const NodeId id : checkpoint.nodeIds()) {
        const Node& node = checkpoint.node(id);
        const bool isOfOptimizer = roles.of(id) == Role::Optimizer;
        const bool isOfRun = node.depth <= 2 && !isOfOptimizer;
        const auto take = [&](bool applies, std::optional<double>& field, Vocabulary names) {
            if (applies && !field && isAmong(node.name.text, names))
                field = numberAt(checkpoint, results, id);
        };
        if (node.role != NodeRole::Content)
            continue;
        // Among the arguments of a run, the rate is only where it began.
        take(isOfOptimizer || node.depth == 1, record.learningRate, {"lr", "eta", "learning_rate"});
        take(isOfRun, record.epoch, {"epoch"});
        take(node.depth == 1, record.loss, {"loss", "train_loss"});
        if (isOfRun && !record.step &&
            isAmong(node.name.text, {"step", "global_step", "global_steps", "iteration", "iter_num"}))
            record.step = stepIn(numberAt(checkpoint, results, id));
    }
    return record;
}

} // namespace ckpt
