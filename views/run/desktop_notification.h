#pragma once

class QString;
class QWidget;

namespace ckpt {

/// Tells a user who is looking elsewhere. Both texts are plain. Where the desktop has no notifications, the window's
/// entry in the task bar still lights up.
void notifyDesktop(QWidget& window, const QString& title, const QString& text);

} // namespace ckpt
