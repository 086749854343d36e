#include "model/io/desktop/desktop.h"

#include <QApplication>
#include <QSystemTrayIcon>

namespace ckpt {

bool hasDisplay()
{
    return true;
}

// A notification needs an icon in the tray, which Windows names after the program.
void notifyDesktop(const std::string& /*sender*/, const std::string& title, const std::string& text)
{
    static auto* const icon = new QSystemTrayIcon(QApplication::windowIcon(), qApp);
    icon->show();
    icon->showMessage(QString::fromStdString(title), QString::fromStdString(text), QSystemTrayIcon::Critical);
}

} // namespace ckpt
