#include "views/run/run_banner.h"

#include "model/items/common/display_text.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QPlainTextEdit>

#include <algorithm>

namespace ckpt {

using watch::Save;

RunBanner::RunBanner(const WatchedFolder& folder, Remedies remedies, QWidget* parent)
    : QWidget(parent),
      m_folder(folder),
      m_remedies(remedies),
      m_verdict(new Banner(Banner::Weight::Verdict)),
      m_listingError(new Banner(Banner::Weight::Notice)),
      m_linesPanel(new QWidget),
      m_lines(new QPlainTextEdit)
{
    m_lines->setAccessibleName(tr("Lines to run in the training process"));
    m_lines->setReadOnly(true);
    m_lines->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    m_lines->setFont(codeFont());
    m_lines->document()->setDocumentMargin(spacing::normal);

    auto* advice = new QVBoxLayout(m_linesPanel);
    advice->setContentsMargins(spacing::page, spacing::normal, spacing::page, spacing::wide);
    advice->setSpacing(spacing::tight);
    advice->addWidget(sectionTitle(tr("If the process that saved it is still alive, run this there now:")));
    advice->addWidget(m_lines);

    QBoxLayout* column = gaplessColumn(this);
    column->addWidget(m_verdict);
    column->addWidget(m_listingError);
    column->addWidget(m_linesPanel);
}

void RunBanner::refresh()
{
    const watch::SharedSave alarm = m_folder.run().activeAlarm();
    m_listingError->setMessage(Tone::Warning, tr("Some saves may go unnoticed"), m_folder.listingError());
    m_listingError->setVisible(m_folder.isListed() && !m_folder.listingError().isEmpty());
    showLines(linesToRun(m_folder.run()));

    QList<QAction*> buttons;
    if (alarm) {
        m_verdict->setMessage(Tone::Bad,
                              tr("%1: %2").arg(displayName(alarm->candidate.name), toQString(alarm->headline)),
                              toQString(alarm->remedy));
        buttons = {m_remedies.copyLines, m_remedies.openFirstNan, m_remedies.openLastHealthy};
        buttons.removeIf([](const QAction* action) { return !action->isEnabled(); });
    } else {
        showProgress();
    }
    m_verdict->setButtons(buttons);
}

void RunBanner::showProgress()
{
    const std::vector<watch::SharedSave>& saves = m_folder.run().saves();
    const auto countOf = [&](auto fits) { return static_cast<std::uint64_t>(std::ranges::count_if(saves, fits)); };
    const std::uint64_t healthy = countOf(&Save::isHealthy);
    const std::uint64_t bad = countOf(&Save::isBad);
    const std::uint64_t pending =
        countOf([](const watch::SharedSave& save) { return save->state != Save::State::Judged; });
    const QString hint = tr("Each new save is judged as soon as it is complete.");
    const QString share =
        tr("%1 of %2")
            .arg(exactCountText(healthy), countedText(saves.size(), tr("%1 checkpoint"), tr("%1 checkpoints")));

    if (!m_folder.isListed() && !m_folder.listingError().isEmpty())
        m_verdict->setMessage(Tone::Bad, tr("This folder cannot be watched."), m_folder.listingError());
    else if (!m_folder.isListed())
        m_verdict->setMessage(Tone::Neutral, tr("Listing %1…").arg(displayFileName(m_folder.path())));
    else if (saves.empty())
        m_verdict->setMessage(Tone::Neutral, tr("There is no checkpoint here yet."), hint);
    else if (bad > 0)
        m_verdict->setMessage(Tone::Warning,
                              tr("The latest save is healthy, but %1.")
                                  .arg(countedText(bad, tr("%1 earlier one is bad"), tr("%1 earlier ones are bad"))),
                              hint);
    else if (healthy == saves.size())
        m_verdict->setMessage(Tone::Good,
                              healthy == 1 ? tr("The only checkpoint so far is healthy.")
                                           : tr("All %1 checkpoints are healthy.").arg(exactCountText(healthy)),
                              hint);
    else if (pending > 0)
        m_verdict->setMessage(Tone::Neutral, tr("Nothing is wrong so far: %1 found healthy.").arg(share), hint);
    else
        m_verdict->setMessage(Tone::Warning, tr("%1 found healthy. The rest cannot be checked.").arg(share), hint);
}

void RunBanner::showLines(const QString& lines)
{
    constexpr qsizetype mostInSight = 7;
    m_linesPanel->setHidden(lines.isEmpty());
    if (lines == m_lines->toPlainText())
        return;
    m_lines->setPlainText(lines);
    const auto rows = static_cast<int>(std::min(lines.count(u'\n') + 1, mostInSight));
    m_lines->setFixedHeight(rows * (m_lines->fontMetrics().lineSpacing() + 1) + 3 * spacing::normal);
}

QString linesToRun(const watch::Run& run)
{
    const watch::SharedSave alarm = run.activeAlarm();
    return alarm && alarm->verdict == Verdict::PointerOnly ? toQString(alarm->snippet) : QString();
}

} // namespace ckpt
