#include "model/items/tree/row_filter.h"

#include "model/io/glob.h"
#include "model/items/common/display_text.h"

#include <QHash>
#include <QRegularExpression>

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

QString searchable(const QString& text)
{
    return text.toCaseFolded().replace(u'/', u'.');
}

/// Sizes in bytes are binary, as the window shows them.
double multiplierOf(const QString& prefix, bool isBytes)
{
    if (prefix == u"%")
        return 0.01;
    return prefix.isEmpty() ? 1 : std::pow(isBytes ? 1024 : 1000, QStringLiteral("kmg").indexOf(prefix) + 1);
}

} // namespace

RowFilter::RowFilter(const TreeFacts& facts, const QString& text) : m_facts(facts)
{
    static const QRegularExpression spacedSign(QStringLiteral(" ?([<>]=?|=) ?"));
    const QString tidy = searchable(text).simplified().replace(spacedSign, QStringLiteral("\\1"));
    for (const QString& word : tidy.split(u' ', Qt::SkipEmptyParts))
        m_tests.push_back(testFor(word));
}

RowFilter::Test RowFilter::conditionIn(const QString& word) const
{
    static const QRegularExpression form(QStringLiteral("^([a-z]+)([<>]=?|=)([-+.0-9e]+)([kmg%]?)(i?b)?$"));
    static const QHash<QString, TreeColumn> columns = {{"size", TreeColumn::Count}, {"count", TreeColumn::Count},
                                                       {"min", TreeColumn::Min},    {"max", TreeColumn::Max},
                                                       {"mean", TreeColumn::Mean},  {"std", TreeColumn::Deviation},
                                                       {"zeros", TreeColumn::Zeros}};
    const QRegularExpressionMatch match = form.match(word);
    bool hasNumber = false;
    const bool isBytes = match.hasCaptured(5);
    const double bound = match.captured(3).toDouble(&hasNumber) * multiplierOf(match.captured(4), isBytes);
    if (!hasNumber || !columns.contains(match.captured(1)))
        return {};
    return [this, bound, isBytes, column = columns[match.captured(1)], sign = match.captured(2)](const Candidate& row) {
        if (!row.tensor)
            return false;
        const auto bytes = static_cast<double>(storedBytes(m_facts.outline.checkpoint().tensor(*row.tensor)));
        const std::optional<double> figure = isBytes ? bytes : m_facts.figure(*row.tensor, column);
        if (!figure || *figure == bound)
            return figure && sign.contains(u'=');
        return sign.contains(*figure < bound ? u'<' : u'>');
    };
}

RowFilter::Test RowFilter::testFor(const QString& word) const
{
    if (Test condition = conditionIn(word))
        return condition;
    if (word.contains(u'*') || word.contains(u'?')) {
        return [glob = "*" + word.toStdString()](const Candidate& row) {
            return std::ranges::any_of(row.paths,
                                       [&](const QString& path) { return matchesGlob(glob, path.toStdString()); });
        };
    }
    return [this, word](const Candidate& row) {
        return std::ranges::any_of(row.paths, [&](const QString& path) { return path.contains(word); }) ||
               (row.tensor && describes(word, *row.tensor));
    };
}

bool RowFilter::describes(const QString& word, TensorId id) const
{
    if (const Summary* summary = m_facts.results.summaryOf(id); summary && (word == u"nan" || word == u"inf"))
        return (word == u"nan" ? summary->nan() : summary->inf()) > 0;
    const Manifest& checkpoint = m_facts.outline.checkpoint();
    const Tensor& tensor = checkpoint.tensor(id);
    const std::optional<RowFindings::Worst> worst = m_facts.findings.of(id);
    return word == searchable(toQString(tensor.dtypeName())) ||
           (!tensor.packing && word == toQString(infoOf(tensor.dtype()).shortName)) ||
           word == toQString(checkpoint.placementOf(id).toString()) || (worst && word == worst->word());
}

bool RowFilter::accepts(RowId id) const
{
    const Outline& outline = m_facts.outline;
    Candidate row = {{searchable(displayName(outline.pathOf(id)))}, outline.tensorAt(id)};
    if (const std::optional<NodeId> weight = outline.weightOf(id))
        row.paths << searchable(displayName(outline.checkpoint().pathOf(*weight)));
    return !outline.row(id).isSection() && std::ranges::all_of(m_tests, [&](const Test& test) { return test(row); });
}

} // namespace ckpt
