#include "app/browser/export_flow.h"

#include "model/items/common/display_text.h"
#include "model/items/export/export_text.h"
#include "views/parts/make_action.h"
#include "views/parts/prompts.h"

#include <QClipboard>
#include <QGuiApplication>

namespace ckpt {

ExportFlow::ExportFlow(const OpenFile& file, QWidget* parent)
    : Banner(Weight::Notice, parent),
      m_file(file),
      m_cancel(makeAction(this, "cancelExport", tr("Cancel"))),
      m_open(makeAction(this, "openExport", tr("Open it"))),
      m_copyPath(makeAction(this, "copyExportPath", tr("Copy its path"))),
      m_options(makeAction(this, "changeExport", tr("Export another way…"))),
      m_dismiss(makeAction(this, "dismiss", tr("Dismiss")))
{
    hide();
    connect(m_cancel, &QAction::triggered, this, &ExportFlow::cancel);
    connect(m_open, &QAction::triggered, this, [this] { emit openRequested(m_request.target); });
    connect(m_copyPath, &QAction::triggered, this,
            [this] { QGuiApplication::clipboard()->setText(pathToQString(m_request.target)); });
    connect(m_options, &QAction::triggered, this, [this] { openDialog(m_setup); });
    connect(m_dismiss, &QAction::triggered, this, &QWidget::hide);
    connect(&file, &OpenFile::opened, this, [this] { m_setup = {}; }); // Its ids are void.

    connect(&m_task, &ExportTask::progressed, this, &Banner::setProgress);
    connect(&m_task, &ExportTask::targetExists, this, &ExportFlow::askToReplace);
    connect(&m_task, &ExportTask::finished, this, [this](const ExportPreview& preview) {
        conclude(preview.warnings.empty() ? Tone::Good : Tone::Warning,
                 tr("Saved as %1").arg(displayFileName(m_request.target)),
                 tr("In %1. %2").arg(displayName(folderOf(m_request.target)), outcomeText(preview)),
                 {m_open, m_copyPath, m_dismiss});
    });
    connect(&m_task, &ExportTask::failed, this, [this](const QString& reason) {
        conclude(Tone::Bad, tr("Nothing was exported"), reason, {m_options, m_dismiss});
    });
}

void ExportFlow::exportToCpu(ExportSetup fallback)
{
    const Document& document = m_file.document();
    const Finding* refusal = document.diagnosis().find(FindingCode::WillNotLoad);
    const bool staysUnloadable = refusal && refusal->cure != Cure::PlainExport;
    if (document.checkpoint()->devices().empty() || staysUnloadable ||
        hasLostValues(document.diagnosis(), *document.checkpoint())) {
        openDialog(std::move(fallback));
        return;
    }
    m_setup = std::move(fallback);
    start(document.checkpoint(), {.target = suggestedTarget(*document.checkpoint())});
}

void ExportFlow::exportToDevice(const Placement& device)
{
    const SharedCheckpoint& source = m_file.document().checkpoint();
    m_setup = {};
    start(source, {.target = suggestedTarget(*source, device), .devices = {.otherDevices = device}});
}

void ExportFlow::openDialog(ExportSetup setup)
{
    if (!m_file.isReadable())
        return;
    m_setup = std::move(setup);
    auto* dialog = new ExportDialog(m_file, m_setup, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &ExportDialog::requested, this,
            [this](const ExportRequest& request) { start(m_file.document().checkpoint(), request); });
    dialog->open();
}

void ExportFlow::exportTensor(NodeId node)
{
    const SharedCheckpoint source = m_file.document().checkpoint();
    m_setup = {.subtree = node, .partPath = source->pathOf(node)};
    askForTarget(
        this, tr("Export the tensor"), withExtension(targetForPart(*source, m_setup.partPath), ".npy", *source),
        [this, source, node](std::string target) { start(source, {.target = std::move(target), .subtree = node}); });
}

void ExportFlow::start(SharedCheckpoint source, ExportRequest request)
{
    m_source = std::move(source);
    m_request = std::move(request);
    const Document& document = m_file.document();
    m_task.start(m_source, m_source == document.checkpoint() ? document.results() : ScanResults(), m_request);

    setMessage(Tone::Info, tr("Exporting %1…").arg(displayFileName(m_request.target)),
               tr("It gets its name once it has been read back and checked."));
    setProgress(0);
    setButtons({m_cancel});
    show();
    emit runningChanged();
}

void ExportFlow::cancel()
{
    m_task.cancel();
    conclude(Tone::Neutral, tr("The export was cancelled"), {}, {m_dismiss});
}

void ExportFlow::askToReplace()
{
    hide();
    emit runningChanged();
    confirm(parentWidget(), tr("Replace %1?").arg(displayFileName(m_request.target)),
            tr("It already exists in %1. It stays as it is until the new one has been written and checked.")
                .arg(displayName(folderOf(m_request.target))),
            tr("Replace"), tr("Cancel"), [this] {
                m_request.replaceTarget = true;
                start(m_source, m_request);
            });
}

void ExportFlow::conclude(Tone tone, const QString& headline, const QString& detail, const QList<QAction*>& actions)
{
    m_source.reset();
    m_request.donor.reset();
    setMessage(tone, headline, detail);
    setProgress(std::nullopt);
    setButtons(actions);
    emit runningChanged();
}

} // namespace ckpt
