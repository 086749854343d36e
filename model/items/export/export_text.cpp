#include "model/items/export/export_text.h"

#include "model/core/target_name.h"
#include "model/core/text.h"
#include "model/export/file_types.h"
#include "model/io/paths.h"
#include "model/items/common/display_text.h"

#include <QCoreApplication>
#include <QRegularExpression>

#include <algorithm>

namespace ckpt {
namespace {

struct ExportText {
    Q_DECLARE_TR_FUNCTIONS(ExportText)
};

QString tensorCount(std::uint64_t count)
{
    return countedText(count, ExportText::tr("%1 tensor"), ExportText::tr("%1 tensors"));
}

template <typename Item, typename Describe>
void addList(QStringList& lines, const QString& title, const std::vector<Item>& items, Describe describe)
{
    constexpr std::size_t longest = 500;
    if (items.empty())
        return;
    lines << QString() << title;
    for (const Item& item : std::span(items).first(std::min(items.size(), longest)))
        lines << QStringLiteral("    ") + describe(item);
    if (items.size() > longest)
        lines << ExportText::tr("    and %1 more").arg(exactCountText(items.size() - longest));
}

} // namespace

QString previewText(const ExportPreview& preview, const ExportRequest& request)
{
    QStringList lines = {ExportText::tr("%1: %2 with %3 elements, about %4.")
                             .arg(toQString(capitalised(preview.formatName)), tensorCount(preview.totals.tensors),
                                  exactCountText(preview.totals.elements), sizeText(preview.size))};
    for (const auto& [from, to] : preview.moves) {
        const QString what =
            from.totals.tensors > 0 ? tensorCount(from.totals.tensors) : ExportText::tr("what names it");
        lines << ExportText::tr("From %1 to %2: %3.")
                     .arg(displayName(from.device.toString()), displayName(to.toString()), what);
    }
    for (const ExportPreview::Warning& warning : preview.warnings)
        lines << toQString(warning.message);
    for (const std::string& note : preview.notes)
        lines << toQString(note);
    const auto asArrow = [](const ExportPreview::Link& link) { return displayName(link.from + "  →  " + link.to); };
    addList(lines, ExportText::tr("Set:"), preview.settings, [](const ExportPreview::Change& change) {
        return displayName(change.path + ":  " + change.before + "  →  " + change.after);
    });
    addList(lines, ExportText::tr("Renamed (%1):").arg(exactCountText(preview.renames.size())), preview.renames,
            asArrow);
    addList(lines, ExportText::tr("Put into the template (%1):").arg(exactCountText(preview.pours.size())),
            preview.pours, asArrow);
    addList(lines,
            ExportText::tr("Given the values of %1, and not their own (%2):")
                .arg(displayFileName(request.donor), tensorCount(preview.fills.size())),
            preview.fills, [](const ExportPreview::Fill& fill) {
                return fill.path == fill.donorPath ? displayName(fill.path)
                                                   : displayName(fill.path + "  ←  " + fill.donorPath);
            });
    addList(lines, ExportText::tr("Plain values from the donor (%1):").arg(exactCountText(preview.filledValues.size())),
            preview.filledValues, displayName);
    addList(lines, ExportText::tr("Left out (%1):").arg(tensorCount(preview.dropped.size())), preview.dropped,
            displayName);
    return lines.join(u'\n');
}

QString outcomeText(const ExportPreview& preview, const ExportRequest& request)
{
    QStringList sentences = {ExportText::tr("It was read back and compared with its source.")};
    if (!preview.fills.empty())
        sentences << ExportText::tr("Filled with the values of %1, not their own: %2.")
                         .arg(displayFileName(request.donor), tensorCount(preview.fills.size()));
    if (!preview.dropped.empty())
        sentences << ExportText::tr("Left out: %1.").arg(tensorCount(preview.dropped.size()));
    for (const ExportPreview::Warning& warning : preview.warnings)
        sentences << toQString(warning.message);
    return sentences.join(u' ');
}

std::string targetForPart(const Manifest& checkpoint, std::string_view partPath)
{
    // The path comes from the file, and must not be able to name another folder.
    constexpr std::size_t longest = 80;
    static const QRegularExpression unsafe(QStringLiteral(R"([^\w-]+)"),
                                           QRegularExpression::UseUnicodePropertiesOption);
    const QString tag = toQString(partPath.substr(partPath.size() - std::min(partPath.size(), longest)))
                            .replace(unsafe, QStringLiteral("."));

    if (isUsuallyConverted(checkpoint))
        return taggedTarget(checkpoint, pathFromQString(tag));
    if (checkpoint.composition())
        return taggedTarget(checkpoint, pathFromQString(tag)).append(".safetensors");
    std::string target = checkpoint.path();
    return target.insert(target.size() - extensionOf(target).size(), pathFromQString(u'.' + tag));
}

std::string targetForTensor(const Manifest& checkpoint, std::string_view tensorPath)
{
    const std::vector<FileType> types = conversionFileTypes();
    const FileType& type = *std::ranges::find_if(types, &FileType::holdsOneTensor);
    return withExtension(targetForPart(checkpoint, tensorPath), type.extensions.front(), checkpoint);
}

std::string withExtensionOf(const std::string& other, const std::string& target, const Manifest& source)
{
    return withExtension(target, other.substr(withExtension(other, "", source).size()), source);
}

std::string withExtension(const std::string& target, std::string_view extension, const Manifest& source)
{
    const std::string old = extensionOf(target);
    const bool namesFormat = (!source.composition() && old == extensionOf(source.path())) ||
                             std::ranges::any_of(readableFileTypes(), [&](const FileType& type) {
                                 return std::ranges::find(type.extensions, old) != type.extensions.end();
                             });
    return target.substr(0, target.size() - (namesFormat ? old.size() : 0)).append(extension);
}

} // namespace ckpt
