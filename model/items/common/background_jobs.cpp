#include "model/items/common/background_jobs.h"

#include <QCoreApplication>
#include <QPointer>

namespace ckpt {
namespace {

/// The runner goes first, so nothing is posted to this object once it starts to die.
class Mailbox : public QObject {
public:
    using QObject::QObject;

    JobRunner runner{[this](std::function<void()> callback) {
                         QMetaObject::invokeMethod(this, std::move(callback), Qt::QueuedConnection);
                     },
                     ThreadPriority::Low};
};

} // namespace

JobRunner& backgroundJobs()
{
    static QPointer<Mailbox> mailbox;
    if (!mailbox)
        mailbox = new Mailbox(QCoreApplication::instance());
    return mailbox->runner;
}

} // namespace ckpt
