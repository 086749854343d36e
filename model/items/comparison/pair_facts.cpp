#include "model/items/comparison/pair_facts.h"

#include "model/analysis/compare/wording.h"
#include "model/items/common/display_text.h"

#include <QCoreApplication>

namespace ckpt {
namespace {

constexpr std::size_t longestValue = 4000;

struct PairWords {
    Q_DECLARE_TR_FUNCTIONS(PairFacts)
};

QString describeSide(const ComparedFile& file, std::optional<NodeId> node, std::string_view valueText)
{
    if (!node)
        return PairWords::tr("Not there");
    const QString detail =
        valueText.empty() ? subtitleOf(*file.checkpoint, *node) : displayName(valueText.substr(0, longestValue));
    return displayName(file.checkpoint->pathOf(*node)) + u'\n' + detail;
}

void addDifference(Facts& facts, const Comparison& comparison, const MergedTree::Row& row)
{
    const Difference& difference = row.difference;
    const auto at = [&](const QString& text, std::uint64_t position) {
        return row.tensor ? PairWords::tr("%1 at %2")
                                .arg(text, toQString(indexText(indexInA(comparison, *row.tensor, position))))
                          : text;
    };
    facts.append(
        {PairWords::tr("Elements changed"),
         PairWords::tr("%1 of %2").arg(exactCountText(difference.changed), exactCountText(difference.elements))});
    if (difference.nonFiniteChanged > 0) {
        facts.append({PairWords::tr("NaN or Inf"),
                      at(PairWords::tr("%1 changed (%2 new)")
                             .arg(exactCountText(difference.nonFiniteChanged), exactCountText(difference.newNonFinite)),
                         difference.nonFiniteAt)});
    }
    if (difference.maxAbs == 0)
        return;
    facts.append({PairWords::tr("Largest difference"), at(exactNumberText(difference.maxAbs), difference.maxAbsAt)});
    facts.append({PairWords::tr("L2"), exactNumberText(difference.l2())});
    facts.append({PairWords::tr("Relative L2"), exactNumberText(difference.relativeL2())});
    if (const std::optional<double> cosine = difference.cosine())
        facts.append({PairWords::tr("Cosine"), exactNumberText(*cosine)});
    if (!row.tensor || !row.tensor->cost)
        return;
    facts.append({PairWords::tr("Signal to noise"), toQString(decibelText(row.tensor->cost->signalToNoise()))});
    if (row.tensor->cost->usualError > 0)
        facts.append({PairWords::tr("Usual for the encoding"),
                      PairWords::tr("A relative L2 of %1").arg(numberText(row.tensor->cost->usualError, 2))});
}

} // namespace

QString nameBeside(const std::string& path, const std::string& other)
{
    return displayNameAmong(path, {&other, 1});
}

QString wordFor(Change change)
{
    switch (change) {
    case Change::Changed: return PairWords::tr("changed");
    case Change::Identical: return PairWords::tr("identical");
    case Change::Reshaped: return PairWords::tr("reshaped");
    case Change::Added: return PairWords::tr("added");
    case Change::Removed: return PairWords::tr("removed");
    case Change::Incomparable: break;
    }
    return PairWords::tr("incomparable");
}

Tone toneOf(Change change)
{
    switch (change) {
    case Change::Changed: return Tone::Info;
    case Change::Identical: return Tone::Neutral;
    case Change::Added: return Tone::Good;
    case Change::Removed: return Tone::Bad;
    default: return Tone::Warning;
    }
}

QString wordFor(const MergedTree::Row& row)
{
    if (row.isMetadata)
        return PairWords::tr("metadata");
    if (row.counts[row.change()] == row.counts.total())
        return wordFor(row.change());
    return PairWords::tr("%1 of %2 differ").arg(countText(row.counts.different()), countText(row.counts.total()));
}

Tone toneOf(const MergedTree::Row& row)
{
    const bool isExcessive = row.tensor && row.tensor->cost && row.tensor->cost->isExcessive();
    return row.difference.newNonFinite > 0 || isExcessive ? Tone::Bad : toneOf(row.change());
}

QString remarksOn(const MergedTree& tree, const MergedTree::Row& row)
{
    if (row.tensor)
        return toQString(remarksOn(tree.comparison(), *row.tensor));
    if (row.value)
        return toQString(remarksOn(*row.value));
    const std::uint64_t nonFinite = row.difference.newNonFinite;
    return nonFinite > 0 ? PairWords::tr("%1 new NaN or Inf").arg(exactCountText(nonFinite)) : QString();
}

Facts figuresOf(const MergedTree::Row& row)
{
    const Difference& difference = row.difference;
    const std::optional<double> cosine = difference.cosine();
    Facts figures = {
        {PairWords::tr("Changed"),
         PairWords::tr("%1 of %2").arg(countText(difference.changed), countText(difference.elements))},
        {PairWords::tr("Largest"), numberText(difference.maxAbs)},
        {PairWords::tr("L2"), numberText(difference.l2())},
        {PairWords::tr("Relative L2"), numberText(difference.relativeL2())},
        {PairWords::tr("Cosine"), cosine ? toQString(cosineText(*cosine)) : noFigure()},
    };
    for (Fact& figure : figures)
        figure.text = difference.elements > 0 ? figure.text : noFigure();
    return figures;
}

Facts factsOf(const MergedTree& tree, const MergedTree::Row& row)
{
    const Comparison& comparison = tree.comparison();
    Facts facts;
    if (row.isGroup()) {
        for (const Change change : allChanges) {
            QString label = wordFor(change);
            label[0] = label[0].toUpper();
            if (row.counts[change] > 0)
                facts.append({label, exactCountText(row.counts[change])});
        }
    } else {
        const NamePair& names = row.tensor ? static_cast<const NamePair&>(*row.tensor) : *row.value;
        facts.append({PairWords::tr("A"), describeSide(comparison.a, names.a, row.value ? row.value->textA : "")});
        facts.append({PairWords::tr("B"),
                      names.isUntouched ? PairWords::tr("The adapter leaves it as it is.")
                                        : describeSide(comparison.b, names.b, row.value ? row.value->textB : "")});
    }
    if (row.difference.elements > 0)
        addDifference(facts, comparison, row);
    if (row.isMetadata)
        facts.append({PairWords::tr("Role"), PairWords::tr("A container's own bookkeeping is not a difference.")});
    return facts;
}

} // namespace ckpt
