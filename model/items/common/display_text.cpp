#include "model/items/common/display_text.h"

#include "model/core/text.h"
#include "model/io/paths.h"

#include <QCoreApplication>
#include <QFile>
#include <QLocale>

#include <algorithm>
#include <cmath>

namespace ckpt {

QString toQString(std::string_view utf8)
{
    return QString::fromUtf8(utf8.data(), static_cast<qsizetype>(utf8.size()));
}

QString displayName(std::string_view name)
{
    return toQString(printable(name));
}

QString pathToQString(const std::string& path)
{
    return QFile::decodeName(QByteArray::fromStdString(path));
}

std::string pathFromQString(const QString& path)
{
    return QFile::encodeName(path).toStdString();
}

QString displayFileName(const std::string& path)
{
    const std::string name = fileNameOf(path);
    return displayName(name.empty() ? path : name);
}

QString displayNameAmong(const std::string& path, std::span<const std::string> others)
{
    std::string name = fileNameOf(path);
    const auto isRival = [&](const std::string& other) { return other != path && other.ends_with("/" + name); };
    for (std::string folder = folderOf(path); folder != folderOf(folder) && std::ranges::any_of(others, isRival);
         folder = folderOf(folder))
        name.insert(0, fileNameOf(folder) + "/");
    return displayName(name);
}

QString countText(std::uint64_t count)
{
    return toQString(readableCount(count));
}

QString exactCountText(std::uint64_t count)
{
    return toQString(groupDigits(count));
}

QString sizeText(std::uint64_t bytes)
{
    return toQString(readableSize(bytes));
}

QString exactSizeText(std::uint64_t bytes)
{
    return countedText(bytes, QCoreApplication::translate("ckpt", "%1 byte"),
                       QCoreApplication::translate("ckpt", "%1 bytes"));
}

QString countedText(std::uint64_t count, const QString& singular, const QString& plural)
{
    return (count == 1 ? singular : plural).arg(exactCountText(count));
}

QString numberText(double number, int digits)
{
    if (std::isnan(number))
        return QStringLiteral("NaN");
    if (std::isinf(number))
        return number < 0 ? QStringLiteral("-Inf") : QStringLiteral("Inf");
    return QString::number(number, 'g', digits);
}

QString exactNumberText(double number)
{
    return numberText(number, QLocale::FloatingPointShortest);
}

QString percentText(double share)
{
    QString number = numberText(100 * share, 3);
    if (share > 0 && share < 0.001)
        number = QStringLiteral("<0.1");
    else if (share > 0.999 && share < 1)
        number = QStringLiteral(">99.9");
    return QCoreApplication::translate("ckpt", "%1%").arg(number);
}

int cellAlignment(bool isFigure)
{
    return static_cast<int>((isFigure ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

QString noFigure()
{
    return QStringLiteral("–");
}

QString plainToolTip(const QString& text)
{
    constexpr qsizetype longestUnwrappedLine = 90;
    constexpr qsizetype longestToolTip = 2000;
    if (text.isEmpty())
        return {};
    const QString shown = text.size() > longestToolTip ? text.left(longestToolTip) + QStringLiteral("…") : text;
    qsizetype longest = 0;
    for (const QStringView line : shown.tokenize(u'\n'))
        longest = std::max(longest, line.size());
    return QStringLiteral("<p style='white-space:%1'>%2</p>")
        .arg(longest > longestUnwrappedLine ? u"pre-wrap" : u"pre", shown.toHtmlEscaped());
}

QString withoutMnemonics(QString text)
{
    return text.replace(u'&', QStringLiteral("&&"));
}

} // namespace ckpt
