#include "app/browser/preferences.h"

#include <QSettings>

namespace ckpt::preferences {
namespace {

constexpr auto recentKey = "recentFiles";
constexpr auto schemeKey = "colorScheme";
constexpr auto tabsKey = "tabs";
constexpr qsizetype mostRecentFiles = 10;

/// A path need not be valid in any encoding.
QString encodedPath(const std::string& path)
{
    return QString::fromLatin1(QByteArray::fromStdString(path).toPercentEncoding("/ "));
}

std::string decodedPath(const QString& entry)
{
    return QByteArray::fromPercentEncoding(entry.toLatin1()).toStdString();
}

} // namespace

std::vector<std::string> recentFiles()
{
    std::vector<std::string> paths;
    for (const QString& entry : QSettings().value(recentKey).toStringList())
        paths.push_back(decodedPath(entry));
    return paths;
}

void addRecentFile(const std::string& path)
{
    const QString entry = encodedPath(path);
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

std::vector<Tab> takeTabs()
{
    QSettings settings;
    std::vector<Tab> tabs;
    for (const QString& entry : settings.value(tabsKey).toStringList()) {
        const QStringList fields = entry.split(u'|');
        tabs.push_back({static_cast<Tab::Kind>(fields.value(0).toInt()), decodedPath(fields.value(1)),
                        decodedPath(fields.value(2))});
    }
    settings.remove(tabsKey);
    settings.sync();
    return tabs;
}

void setTabs(const std::vector<Tab>& tabs)
{
    QStringList entries;
    for (const auto& [kind, path, otherPath] : tabs)
        entries << QStringList{QString::number(static_cast<int>(kind)), encodedPath(path), encodedPath(otherPath)}.join(
            u'|');
    QSettings().setValue(tabsKey, entries);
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
