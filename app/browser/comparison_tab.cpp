#include "app/browser/comparison_tab.h"

#include "model/formats/registry.h"
#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/items/comparison/pair_facts.h"
#include "views/comparison/comparison_page.h"
#include "views/parts/pieces.h"
#include "views/parts/state_panel.h"
#include "views/theme/icons.h"

namespace ckpt {
namespace {

SharedCheckpoint openSide(const std::string& path, const std::stop_token& stop)
{
    SharedCheckpoint checkpoint = openCheckpoint(path, stop);
    for (const Finding& finding : checkpoint->findings()) {
        if (checkpoint->children(rootNode).empty() && finding.severity() == Severity::Error)
            throw Error(ErrorKind::Refused, fileNameOf(path) + ": " + finding.message);
    }
    return checkpoint;
}

} // namespace

ComparisonTab::ComparisonTab(const std::string& a, const std::string& b, QWidget* parent)
    : QStackedWidget(parent), m_state(new StatePanel)
{
    setWindowTitle(tr("%1 → %2").arg(nameBeside(a, b), nameBeside(b, a)));
    setWindowIcon(iconOf(Glyph::Compare));
    m_state->setState(iconOf(Glyph::Compare), tr("Opening both checkpoints…"));
    addWidget(m_state);

    using Sides = std::pair<SharedCheckpoint, SharedCheckpoint>;
    m_opening = backgroundJobs().start(
        [a, b](const JobContext& context) { return Sides{openSide(a, context.stop()), openSide(b, context.stop())}; },
        [this](const Sides& sides) { compare(sides.first, sides.second); },
        [this](const Error& error) {
            m_state->setState(iconOf(Tone::Bad), tr("These cannot be compared"), toQString(error.what()));
        });
}

void ComparisonTab::compare(const SharedCheckpoint& a, const SharedCheckpoint& b)
{
    auto* page = new ComparisonPage(a, b);
    setCurrentIndex(addWidget(page));
    forwardFocus(*this, *page);
    addActions(page->actions());
    if (isVisible())
        page->setFocus();
}

} // namespace ckpt
