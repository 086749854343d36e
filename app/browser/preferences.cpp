#include "app/browser/preferences.h"

#include <QSettings>

namespace ckpt::preferences {
namespace {

constexpr auto recentKey = "recentFiles";
constexpr auto schemeKey = "colorScheme";
constexpr qsizetype mostRecentFiles = 10;

} // namespace

std::vector<std::string> recentFiles()
{
    std::vector<std::string> paths;
    for (const QString& entry : QSettings().value(recentKey).toStringList())
        paths.push_back(QByteArray::fromPercentEncoding(entry.toLatin1()).toStdString());
    return paths;
}

void addRecentFile(const std::string& path)
{
    // Percent-encoded, since a path need not be valid in any encoding.
    const QString entry = QString::fromLatin1(QByteArray::fromStdString(path).toPercentEncoding("/ "));
    QSettings settings;
    QStringList entries = settings.value(recentKey).toStringList();
    entries.removeAll(entry);
    entries.prepend(entry);
    settings.setValue(recentKey, entries.mid(0, mostRecentFiles));
}

void clearRecentFiles()
{
    QSettings().remove(recentKey);
}

ColorScheme colorScheme()
{
    const int stored = QSettings().value(schemeKey).toInt();
    return static_cast<ColorScheme>(std::clamp(stored, 0, static_cast<int>(ColorScheme::Dark)));
}

void setColorScheme(ColorScheme scheme)
{
    QSettings().setValue(schemeKey, static_cast<int>(scheme));
}

} // namespace ckpt::preferences
