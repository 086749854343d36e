#include "model/items/comparison/shown_pair.h"

#include "model/analysis/inspect/subtraction.h"
#include "model/items/common/display_text.h"
#include "model/values/element.h"
#include "model/values/indices.h"

#include <QCoreApplication>

namespace ckpt {
namespace {

struct SideWords {
    Q_DECLARE_TR_FUNCTIONS(ShownPair)
};

ShownPair::Side readSide(const ComparedFile& file, std::optional<NodeId> name, const QString& label,
                         const std::function<TensorReader()>& reader, const Effort& effort)
{
    if (!name)
        return {.absence = SideWords::tr("Not in %1.").arg(label)};
    if (!file.canRead(*name))
        return {.absence = SideWords::tr("%1 has no values for it.").arg(label)};
    if (file.tensorAt(*name).elementCount() == 0)
        return {.absence = SideWords::tr("It has no elements in %1.").arg(label)};
    ShownPair::Side side = {ShownTensor::of(*file.checkpoint, reader())};
    side.summary = summarize(side.tensor->reader, effort);
    file.checkpoint->throwIfChanged();
    return side;
}

QString textAt(const TensorReader& reader, const Shape& element)
{
    Bytes bytes(sizeOf(reader.dtype()));
    reader.read(positionAt(reader.shape(), element), bytes);
    return toQString(elementValue(reader.dtype(), bytes).toString());
}

} // namespace

ShownPair ShownPair::read(const Comparison& comparison, const TensorPair& pair, const Effort& effort)
{
    ShownPair shown = {.a = readSide(
                           comparison.a, pair.a, SideWords::tr("A"), [&] { return comparison.readerA(pair); }, effort),
                       .b = readSide(
                           comparison.b, pair.b, SideWords::tr("B"), [&] { return comparison.readerB(pair); }, effort),
                       .difference = pair.difference.value_or(Difference())};
    shown.format = (shown.a.tensor ? comparison.a : comparison.b).checkpoint->format();
    if (shown.b.tensor)
        shown.b.tensor->firstIndex = shown.format.firstIndex();

    if (pair.difference && shown.a.tensor && shown.b.tensor) {
        ShownTensor gap = *shown.a.tensor;
        gap.reader = subtracted(shown.a.tensor->reader, shown.b.tensor->reader);
        gap.files.insert(gap.files.end(), shown.b.tensor->files.begin(), shown.b.tensor->files.end());
        shown.gap.tensor = std::move(gap);
    } else {
        shown.gap.absence = pair.change == Change::Reshaped ? SideWords::tr("The shapes differ.")
                                                            : SideWords::tr("There is nothing to subtract.");
    }
    return shown;
}

Summary ShownPair::bothSummaries() const
{
    Summary both = a.summary;
    both.merge(b.summary);
    return both;
}

Job ShownPair::describeElement(const Shape& element, std::function<void(QString)> done) const
{
    const JobRunner::Failure failed = [done](const Error& error) { done(toQString(error.what())); };
    return gap.tensor->read(
        [element, readerA = a.tensor->reader, readerB = b.tensor->reader,
         firstIndex = format.firstIndex()](const TensorReader& gaps, const Effort& /*effort*/) {
            double number = 0;
            gaps.readNumbers(positionAt(gaps.shape(), element), {&number, 1});
            return SideWords::tr("%1    A = %2    B = %3    B − A = %4")
                .arg(element.empty() ? QString() : toQString(indexText(element, firstIndex)), textAt(readerA, element),
                     textAt(readerB, element), numberText(number, 7))
                .trimmed();
        },
        std::move(done), failed);
}

} // namespace ckpt
