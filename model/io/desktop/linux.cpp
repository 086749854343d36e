#include "model/io/desktop/desktop.h"

#include <QCoreApplication>
#include <QDBusConnection>
#include <QDBusMessage>

namespace ckpt {

bool hasDisplay()
{
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY");
}

// QSystemTrayIcon would need a tray, which GNOME does not have. This is the freedesktop.org Notify call.
void notifyDesktop(const std::string& sender, const std::string& title, const std::string& text)
{
    constexpr uint replacesNothing = 0;
    constexpr int untilDismissed = 0;
    constexpr uchar critical = 2;
    const QString service = QStringLiteral("org.freedesktop.Notifications");
    const QString icon = QCoreApplication::applicationName(); // The desktop file and the icon have this name too.
    const QVariantMap hints = {{"urgency", QVariant::fromValue(critical)}, {"desktop-entry", icon}};

    QDBusMessage call = QDBusMessage::createMethodCall(service, "/org/freedesktop/Notifications", service, "Notify");
    call << QString::fromStdString(sender) << replacesNothing << icon << QString::fromStdString(title)
         << QString::fromStdString(text).toHtmlEscaped() << QStringList() << hints << untilDismissed;
    QDBusConnection::sessionBus().send(call);
}

} // namespace ckpt
