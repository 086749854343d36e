#include "model/items/common/background_jobs.h"

#include <QCoreApplication>
#include <QPointer>

namespace ckpt {
namespace {

/// A member is destroyed before its base, so the runner has stopped posting before the QObject is torn down.
class RunnerHost : public QObject {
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
    static QPointer<RunnerHost> host;
    if (!host)
        host = new RunnerHost(QCoreApplication::instance());
    return host->runner;
}

} // namespace ckpt
