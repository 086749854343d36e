// Preloaded into checkpoint-browser, this ends it as soon as a tree with rows has been drawn.

#include <QApplication>
#include <QTimer>
#include <QTreeView>

#include <cstdlib>

namespace {

class Watcher final : public QObject {
public:
    using QObject::QObject;

    bool eventFilter(QObject* object, QEvent* event) override
    {
        const auto* tree = event->type() == QEvent::Paint ? qobject_cast<QTreeView*>(object->parent()) : nullptr;
        if (tree && tree->model() && tree->model()->rowCount() > 0)
            QTimer::singleShot(0, [] { std::_Exit(EXIT_SUCCESS); });
        return false;
    }
};

void watch()
{
    QCoreApplication::instance()->installEventFilter(new Watcher(QCoreApplication::instance()));
}

} // namespace

Q_COREAPP_STARTUP_FUNCTION(watch)
