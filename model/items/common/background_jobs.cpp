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
    }};
};

} // namespace

JobRunner& backgroundJobs()
{
    static QPointer<Mailbox> mailbox;
    if (!mailbox)
        mailbox = new Mailbox(QCoreApplication::instance());
    return mailbox->runner;
}

ProgressCallback progressReporter(const JobContext& job, std::function<void(double)> report)
{
    return [&job, report = std::move(report), reported = 0.0](Progress progress) mutable {
        constexpr double smallestStep = 0.005;
        if (progress.share() - reported < smallestStep)
            return;
        reported = progress.share();
        job.post([report, share = reported] { report(share); });
    };
}

} // namespace ckpt
