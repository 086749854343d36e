#include "views/inspector/tensor_inspector.h"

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
#include <QPushButton>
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
    useBaseBackground(*this);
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
    QBoxLayout* column = gaplessColumn(this);
    column->addWidget(m_heading);
    column->addWidget(m_banner);
    column->addWidget(m_stack, 1);

    m_resultDelay.setSingleShot(true);
    m_resultDelay.setInterval(400);
    connect(&m_resultDelay, &QTimer::timeout, this,
            [this] { emit resultWanted(m_checkpoint.manifest()->tensorAt(m_node)); });
    connect(m_firstNonFinite, &QAction::triggered, this, &TensorInspector::showFirstNonFinite);
    addActions(m_pages->actions());
    showMessage(tr("Select a tensor to look inside it."));
}

void TensorInspector::addButton(QAction& action)
{
    QPushButton* button = buttonFor(action);
    static_cast<QBoxLayout*>(m_heading->layout())->addWidget(button, 0, Qt::AlignLeft);
    button->setVisible(action.isEnabled());
    connect(&action, &QAction::enabledChanged, button, &QWidget::setVisible);
}

void TensorInspector::forget()
{
    m_resultDelay.stop();
    m_awaitsResult = m_wantsNonFinite = false;
    emit resultNoLongerWanted();
    m_banner->hide();
    m_pages->showFacts({}, {});
    m_checkpoint = {};
}

void TensorInspector::showMessage(const QString& message)
{
    forget();
    m_heading->hide();
    m_message->setState(iconOf(Glyph::Chart), {}, message);
    m_stack->setCurrentWidget(m_message);
}

void TensorInspector::showGroup(const QString& title, const QString& subtitle, const Totals& totals)
{
    forget();
    showHeading(title, subtitle);
    m_facts->setFacts(factsOfGroup(totals));
    m_stack->setCurrentWidget(m_facts);
}

void TensorInspector::showHeading(const QString& title, const QString& subtitle)
{
    m_title->setText(title);
    m_title->setToolTip(plainToolTip(title));
    m_subtitle->setText(subtitle);
    m_heading->show();
}

void TensorInspector::showNode(CheckpointHandle checkpoint, NodeId node, const TensorResult* result)
{
    if (checkpoint != m_checkpoint || node != m_node) {
        forget();
        m_checkpoint = std::move(checkpoint);
        m_node = node;
        const Manifest& manifest = *m_checkpoint.manifest();
        showHeading(breadcrumbsOf(manifest, node), subtitleOf(manifest, node));

        if (manifest.node(node).kind != NodeKind::Tensor) {
            showFacts(nullptr);
        } else if (const std::optional<Obstacle> obstacle = obstacleTo(manifest, manifest.tensorAt(node), result)) {
            showFacts(&*obstacle);
        } else {
            m_awaitsResult = true;
            m_resultDelay.start();
            m_pages->showFacts(factsOf(manifest, node), tr("Reading…"));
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
    m_facts->setFacts(factsOf(*m_checkpoint.manifest(), m_node));
    m_stack->setCurrentWidget(m_facts);
}

void TensorInspector::showFailure(const QString& reason)
{
    const Obstacle obstacle = {Tone::Warning, tr("The values could not be read."), reason};
    if (m_awaitsResult)
        showFacts(&obstacle);
}

void TensorInspector::showResult(const TensorResult& result)
{
    m_awaitsResult = false;
    m_resultDelay.stop();
    if (const std::optional<Obstacle> obstacle = obstacleTo(*m_checkpoint.manifest(), result.id, &result)) {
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
    m_pages->showTensor(ShownTensor::of(m_checkpoint, result.id), summary);
    if (m_wantsNonFinite)
        m_pages->showFirstNonFinite();
}

void TensorInspector::showFirstNonFinite()
{
    m_wantsNonFinite = m_awaitsResult;
    m_pages->showFirstNonFinite();
}

} // namespace ckpt
