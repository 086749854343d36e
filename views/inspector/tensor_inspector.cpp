#include "views/inspector/tensor_inspector.h"

#include "model/analysis/scan/scan.h"
#include "model/items/common/display_text.h"
#include "views/inspector/fact_views.h"
#include "views/inspector/tensor_pages.h"
#include "views/parts/banner.h"
#include "views/parts/elided_label.h"
#include "views/parts/make_action.h"
#include "views/parts/pieces.h"
#include "views/parts/state_panel.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QStackedWidget>

namespace ckpt {

TensorInspector::TensorInspector(QWidget* parent)
    : QWidget(parent),
      m_heading(new QWidget),
      m_title(new ElidedLabel),
      m_subtitle(new ElidedLabel),
      m_banner(new Banner(Banner::Weight::Notice)),
      m_firstNonFinite(makeAction(this, "inspectFirstNonFinite", tr("Show the first"))),
      m_stack(new QStackedWidget),
      m_message(new StatePanel),
      m_facts(new FactList),
      m_pages(new TensorPages)
{
    setAccessibleName(tr("Inspector"));
    putOnPaper(*this);
    m_title->setObjectName("inspectorTitle");
    m_title->setFont(headingFont());
    m_title->setForegroundRole(QPalette::Text);
    for (QWidget* page : std::initializer_list<QWidget*>{m_message, m_facts, m_pages})
        m_stack->addWidget(page);

    auto* heading = new QVBoxLayout(m_heading);
    heading->setContentsMargins(spacing::page, spacing::wide, spacing::page, spacing::normal);
    heading->setSpacing(2);
    heading->addWidget(m_title);
    heading->addWidget(m_subtitle);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_heading);
    column->addWidget(m_banner);
    column->addWidget(m_stack, 1);

    m_patience.setSingleShot(true);
    m_patience.setInterval(400);
    connect(&m_patience, &QTimer::timeout, this, &TensorInspector::scanTensor);
    connect(m_firstNonFinite, &QAction::triggered, this, &TensorInspector::showFirstNonFinite);
    addActions(m_pages->actions());
    showMessage(tr("Select a tensor to look inside it."));
}

TensorInspector::~TensorInspector()
{
    releaseCheckpoint();
}

/// It may be the last to hold 100,000 tensors, which take a while to free.
void TensorInspector::releaseCheckpoint()
{
    if (m_checkpoint)
        backgroundJobs().dispose(std::exchange(m_checkpoint, nullptr));
}

void TensorInspector::forget()
{
    m_patience.stop();
    m_scanning.cancel();
    m_awaitsResult = m_wantsNonFinite = false;
    m_banner->hide();
    m_pages->showFacts({}, {});
}

void TensorInspector::showMessage(const QString& message)
{
    forget();
    releaseCheckpoint();
    m_heading->hide();
    m_message->setState(iconOf(Glyph::Chart), {}, message);
    m_stack->setCurrentWidget(m_message);
}

void TensorInspector::showGroup(const QString& path, std::uint64_t tensors, std::uint64_t elements, std::uint64_t bytes)
{
    forget();
    releaseCheckpoint();
    showHeading(path, tr("Group"));
    m_facts->setFacts(factsOfGroup(tensors, elements, bytes));
    m_stack->setCurrentWidget(m_facts);
}

void TensorInspector::showHeading(const QString& title, const QString& subtitle)
{
    m_title->setText(title);
    m_title->setToolTip(plainToolTip(title));
    m_subtitle->setText(subtitle);
    m_heading->show();
}

void TensorInspector::showNode(SharedCheckpoint checkpoint, NodeId node, const TensorResult* result)
{
    if (checkpoint != m_checkpoint || node != m_node) {
        forget();
        m_checkpoint = std::move(checkpoint);
        m_node = node;
        showHeading(breadcrumbsOf(*m_checkpoint, node), subtitleOf(*m_checkpoint, node));

        if (m_checkpoint->node(node).kind != NodeKind::Tensor) {
            showFacts(nullptr);
        } else if (const std::optional<Obstacle> obstacle =
                       obstacleTo(*m_checkpoint, m_checkpoint->tensorAt(node), result)) {
            showFacts(&*obstacle);
        } else {
            m_awaitsResult = true;
            m_patience.start();
            m_pages->showFacts(factsOf(*m_checkpoint, node), tr("Reading…"));
            m_stack->setCurrentWidget(m_pages);
        }
    }
    if (m_awaitsResult && result && (result->summary || result->fault))
        showResult(*result);
}

void TensorInspector::showFacts(const Obstacle* obstacle)
{
    if (obstacle) {
        m_banner->setMessage(obstacle->tone, obstacle->headline, obstacle->detail);
        m_banner->setButtons({});
        m_banner->show();
    }
    m_facts->setFacts(factsOf(*m_checkpoint, m_node));
    m_stack->setCurrentWidget(m_facts);
}

/// A scan and not a bare summary, so that values which fail their checksum are never drawn.
void TensorInspector::scanTensor()
{
    m_scanning = backgroundJobs().start(
        [checkpoint = m_checkpoint, id = m_checkpoint->tensorAt(m_node)](const JobContext& context) {
            Scan scan(*checkpoint, {});
            scan.prefer({id});
            return scan.next({context.stop()}).tensors.at(0);
        },
        [this](const TensorResult& result) { showResult(result); },
        [this](const Error& error) {
            const Obstacle obstacle = {Tone::Warning, tr("The values could not be read."), toQString(error.what())};
            showFacts(&obstacle);
        });
}

void TensorInspector::showResult(const TensorResult& result)
{
    m_awaitsResult = false;
    m_patience.stop();
    m_scanning.cancel();
    if (const std::optional<Obstacle> obstacle = obstacleTo(*m_checkpoint, result.id, &result)) {
        showFacts(&*obstacle);
        return;
    }

    const Summary& summary = *result.summary;
    const std::uint64_t nonFinite = summary.count() - summary.finite();
    m_banner->setMessage(Tone::Bad,
                         countedText(nonFinite, tr("%1 value is NaN or Inf."), tr("%1 values are NaN or Inf.")));
    m_banner->setButtons({m_firstNonFinite});
    m_banner->setVisible(nonFinite > 0);
    m_stack->setCurrentWidget(m_pages);
    m_pages->showTensor(ShownTensor::of(*m_checkpoint, TensorReader(*m_checkpoint, result.id)), summary,
                        m_checkpoint->format());
    if (m_wantsNonFinite)
        m_pages->showFirstNonFinite();
}

void TensorInspector::showFirstNonFinite()
{
    m_wantsNonFinite = m_awaitsResult;
    m_pages->showFirstNonFinite();
}

} // namespace ckpt
