#include "views/run/desktop_notification.h"

#include <QApplication>
#include <QDBusConnection>
#include <QDBusMessage>

namespace ckpt {

// QSystemTrayIcon would need a tray, which GNOME does not have. This is the freedesktop.org Notify call.
void notifyDesktop(QWidget& window, const QString& title, const QString& text)
{
    constexpr uint replacesNothing = 0;
    constexpr int untilDismissed = 0;
    constexpr uchar critical = 2;
    const QString service = QStringLiteral("org.freedesktop.Notifications");
    const QString icon = QGuiApplication::desktopFileName();
    const QVariantMap hints = {{"urgency", QVariant::fromValue(critical)}, {"desktop-entry", icon}};

    QDBusMessage call = QDBusMessage::createMethodCall(service, "/org/freedesktop/Notifications", service, "Notify");
    call << QGuiApplication::applicationDisplayName() << replacesNothing << icon << title << text.toHtmlEscaped()
         << QStringList() << hints << untilDismissed;
    QDBusConnection::sessionBus().send(call);
    QApplication::alert(&window);
}

} // namespace ckpt
