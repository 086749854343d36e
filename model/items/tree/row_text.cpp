#include "model/items/tree/row_text.h"

#include "model/items/common/display_text.h"

#include <algorithm>

namespace ckpt {
namespace {

bool isNumber(const std::string& text)
{
    return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

bool isIdentifier(const QString& name)
{
    const auto fits = [](QChar letter) { return letter.isLetterOrNumber() || letter == u'_'; };
    return !name.isEmpty() && !name.front().isDigit() && std::ranges::all_of(name, fits);
}

/// The text is pasted into a program, so a name must not be able to end its own string.
QString quoted(const std::string& text, const Conventions& conventions)
{
    std::string escaped;
    for (const char letter : text) {
        if (conventions.escapedInStrings.find(letter) != std::string_view::npos)
            escaped += '\\';
        escaped += letter;
    }
    return u'"' + displayName(escaped) + u'"';
}

QString symbolOf(const std::string& name, const Conventions& conventions)
{
    return isIdentifier(toQString(name)) ? u':' + toQString(name)
                                         : QStringLiteral("Symbol(%1)").arg(quoted(name, conventions));
}

QString withField(const QString& object, const std::string& name, const Conventions& conventions)
{
    if (isIdentifier(toQString(name)))
        return object + u'.' + toQString(name);
    QString key = quoted(name, conventions);
    if (conventions.fieldNamesAreSymbols)
        key = isNumber(name) ? toQString(name) : symbolOf(name, conventions);
    return QStringLiteral("%1(%2, %3)").arg(toQString(conventions.fieldAccessor), object, key);
}

QString expressionFor(const Manifest& checkpoint, NodeId id, bool followsIdentities);

/// An entry that is keyed by an array is named "[its/path]".
QString identityKey(const Manifest& checkpoint, const std::string& name)
{
    for (const TensorId id : checkpoint.tensorIds()) {
        const NodeId key = checkpoint.tensor(id).mainName;
        if (name.find(checkpoint.node(key).name.text) != std::string::npos &&
            name == "[" + checkpoint.pathOf(key) + "]")
            return expressionFor(checkpoint, key, false);
    }
    return {};
}

QString expressionFor(const Manifest& checkpoint, NodeId id, bool followsIdentities)
{
    if (id == rootNode)
        return QStringLiteral("checkpoint");
    const Segment& name = checkpoint.node(id).name;
    const Conventions& conventions = checkpoint.conventions();
    const QString parent = expressionFor(checkpoint, checkpoint.node(id).parent, followsIdentities);
    if (parent.isEmpty())
        return {};

    QString key;
    switch (name.kind) {
    case Segment::Kind::Field: return withField(parent, name.text, conventions);
    case Segment::Kind::Key: key = quoted(name.text, conventions); break;
    case Segment::Kind::SymbolKey: key = symbolOf(name.text, conventions); break;
    case Segment::Kind::NumberKey:
    case Segment::Kind::Index: key = displayName(name.text); break;
    case Segment::Kind::Identity: key = followsIdentities ? identityKey(checkpoint, name.text) : QString(); break;
    case Segment::Kind::Invented: break;
    }
    return key.isEmpty() ? QString() : parent + u'[' + key + u']';
}

} // namespace

QString expressionFor(const Manifest& checkpoint, NodeId node)
{
    return expressionFor(checkpoint, node, true);
}

QString statisticsText(const Outline& outline, const ScanResults& results, RowId row)
{
    // The keys are those of the command line's JSON, so they are not translated.
    QString text;
    const auto add = [&text](QStringView key, const QString& value) { text += key.toString() + u'\t' + value + u'\n'; };
    const Manifest& checkpoint = outline.checkpoint();
    add(u"path", displayName(outline.pathOf(row)));

    if (outline.kindOf(row) == NodeKind::Value) {
        add(u"value", displayName(checkpoint.valueAt(outline.row(row).node).toString(SIZE_MAX)));
        return text;
    }

    const std::optional<TensorId> id = outline.tensorAt(row);
    if (!id) {
        const Totals& totals = outline.row(row).totals;
        add(u"tensors", QString::number(totals.tensors));
        add(outline.row(row).section == Section::Weights ? u"parameters" : u"elements",
            QString::number(totals.elements));
        add(u"bytes", QString::number(totals.bytes));
        return text;
    }

    const Tensor& tensor = checkpoint.tensor(*id);
    add(u"dtype", displayName(tensor.dtypeName()));
    if (tensor.shapeIsKnown)
        add(u"shape", toQString(shapeText(tensor.shape())));
    add(u"placement", displayName(checkpoint.placementOf(*id).toString()));
    add(u"status", toQString(nameOf(results.statusOf(checkpoint, *id))));
    const Summary* summary = results.summaryOf(*id);
    if (summary && summary->hasFinite()) {
        add(u"min", exactNumberText(summary->min()));
        add(u"max", exactNumberText(summary->max()));
        add(u"mean", exactNumberText(summary->mean()));
        add(u"std", exactNumberText(summary->deviation()));
    }
    if (summary) {
        add(u"nan", QString::number(summary->nan()));
        add(u"inf", QString::number(summary->inf()));
        add(u"zeros", QString::number(summary->zeros()));
    }
    return text;
}

} // namespace ckpt
