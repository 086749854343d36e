#include "app/browser/download_flow.h"

#include "model/items/common/display_text.h"
#include "views/parts/make_action.h"
#include "views/parts/prompts.h"

namespace ckpt {

DownloadFlow::DownloadFlow(remote::Hosts& hosts, QWidget* parent)
    : Banner(Weight::Notice, parent),
      m_hosts(hosts),
      m_cancel(makeAction(this, "cancelDownload", tr("Cancel"))),
      m_open(makeAction(this, "openDownload", tr("Open it"))),
      m_dismiss(makeAction(this, "dismissDownload", tr("Dismiss")))
{
    hide();
    connect(m_cancel, &QAction::triggered, this, [this] {
        m_job.cancel();
        conclude(Tone::Neutral, tr("The download was cancelled"), {}, {m_dismiss});
    });
    connect(m_open, &QAction::triggered, this, [this] { emit openRequested(m_target); });
    connect(m_dismiss, &QAction::triggered, this, &QWidget::hide);
}

void DownloadFlow::download(const std::string& source)
{
    if (m_job.isRunning()) {
        inform(this, tr("A download is running"), tr("Wait for it, or cancel it first."));
        return;
    }
    askForFolder(parentWidget(), tr("Download into"), {}, [this, source](const std::string& folder) {
        m_target = pathInside(folder, fileNameOf(source));
        start(source);
    });
}

void DownloadFlow::start(const std::string& source)
{
    const auto succeed = [this](std::monostate) {
        conclude(Tone::Good, tr("Downloaded %1").arg(displayFileName(m_target)),
                 tr("In %1.").arg(displayName(folderOf(m_target))), {m_open, m_dismiss});
    };
    const auto fail = [this](const Failure& failure) {
        conclude(Tone::Bad, tr("Nothing was downloaded"), toQString(failure.message), {m_dismiss});
    };
    m_job = m_hosts.download(source, m_target,
                             {succeed, fail, [this](Progress progress) { setProgress(progress.share()); }});
    setMessage(Tone::Info, tr("Downloading %1…").arg(displayFileName(m_target)));
    setProgress(0);
    setButtons({m_cancel});
    show();
}

void DownloadFlow::conclude(Tone tone, const QString& headline, const QString& detail, const QList<QAction*>& actions)
{
    setMessage(tone, headline, detail);
    setProgress(std::nullopt);
    setButtons(actions);
}

} // namespace ckpt
