#include "model/items/comparison/pair_model.h"

#include "model/items/common/display_text.h"

namespace ckpt {
namespace {

ShownPair::Side sideOf(const CheckpointHandle& checkpoint, const ComparedFile& file, std::optional<NodeId> name,
                       bool transposed, const Conversion& undone, const QString& label)
{
    if (!name)
        return {.absence = PairModel::tr("Not in %1.").arg(label)};
    if (!file.canRead(*name))
        return {.absence = PairModel::tr("%1 has no values for it.").arg(label)};
    if (file.tensorAt(*name).elementCount() == 0)
        return {.absence = PairModel::tr("It has no elements in %1.").arg(label)};
    return {ShownTensor::of(checkpoint, checkpoint.manifest()->tensorAt(*name), transposed, undone)};
}

} // namespace

PairModel::PairModel(CheckpointHandle a, CheckpointHandle b, QObject* parent)
    : QObject(parent), m_a(std::move(a)), m_b(std::move(b))
{
}

ShownPair PairModel::sidesOf(const Comparison& comparison, const TensorPair& pair) const
{
    ShownPair shown = {.a = sideOf(m_a, comparison.a, pair.a, false, pair.ofA, tr("A")),
                       .b = sideOf(m_b, comparison.b, pair.b, pair.transposed, pair.ofB, tr("B")),
                       .difference = pair.difference.value_or(Difference())};
    if (pair.isUntouched || (pair.update && pair.difference))
        shown.b = shown.a;
    if (pair.update && pair.difference && shown.b.tensor) {
        shown.b.tensor->values.tensor.adapter = m_b.id();
        shown.b.tensor->values.tensor.update = pair.update;
        shown.b.tensor->dtype = DType::Float32;
    }
    if (shown.a.tensor && shown.b.tensor)
        shown.b.tensor->conventions = shown.a.tensor->conventions; // Side by side, one element has one index.
    if ((pair.difference || pair.isUntouched) && shown.a.tensor && shown.b.tensor)
        shown.bMinusA.tensor = shown.b.tensor->minus(*shown.a.tensor);
    else
        shown.bMinusA.absence =
            pair.change == Change::Reshaped ? tr("The shapes differ.") : tr("There is nothing to subtract.");
    return shown;
}

void PairModel::setPair(const Comparison& comparison, const TensorPair& pair)
{
    clear();
    const ShownPair shown = sidesOf(comparison, pair);
    std::vector<TensorExpression> tensors;
    for (const ShownPair::Side* side : {&shown.a, &shown.b}) {
        if (side->tensor)
            tensors.push_back(side->tensor->values);
    }
    const auto complete = [this, shown](const std::vector<Summary>& summaries) {
        m_pair = shown;
        for (const Summary& summary : summaries)
            m_pair->summary.merge(summary);
        emit ready();
    };
    m_summarizing = m_a.engine().summarize(
        std::move(tensors), {complete, [this](const Failure& failure) { emit failed(toQString(failure.message)); }});
}

void PairModel::clear()
{
    m_summarizing.cancel();
    m_describing.cancel();
    m_pair.reset();
}

void PairModel::describeElement(const Shape& element)
{
    const ShownTensor& a = *m_pair->a.tensor;
    const QString index = element.empty() ? QString() : toQString(indexText(element, a.conventions.firstIndex));
    const auto describe = [this, index](const std::vector<Value>& values) {
        emit elementDescribed(tr("%1    A = %2    B = %3    B − A = %4")
                                  .arg(index, toQString(values[0].toString()), toQString(values[1].toString()),
                                       numberText(values[2].real, 7))
                                  .trimmed());
    };
    m_describing = m_a.engine().elementsAt(
        {{a.values, m_pair->b.tensor->values, m_pair->bMinusA.tensor->values}, element},
        {describe, [this](const Failure& failure) { emit elementDescribed(toQString(failure.message)); }});
}

} // namespace ckpt
