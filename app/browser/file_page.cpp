#include "app/browser/file_page.h"

#include "app/browser/verdict_banner.h"
#include "model/analysis/scan/remedies.h"
#include "model/items/common/display_text.h"
#include "model/items/tree/cells.h"
#include "views/findings/byte_map_view.h"
#include "views/findings/status_strip.h"
#include "views/inspector/tensor_inspector.h"
#include "views/overview/overview_page.h"
#include "views/parts/banner_stack.h"
#include "views/parts/make_action.h"
#include "views/parts/pieces.h"
#include "views/parts/state_panel.h"
#include "views/theme/icons.h"

#include <QBoxLayout>
#include <QSplitter>
#include <QStackedWidget>

#include <algorithm>
#include <utility>

namespace ckpt {

FilePage::FilePage(Engine& engine, std::string path, const Actions& actions, QWidget* parent)
    : QWidget(parent),
      m_document(engine, std::move(path)),
      m_parameters(m_document),
      m_overviewModel(m_document),
      m_findings(m_document),
      m_byteMapModel(m_document),
      m_earlierSave(m_document),
      m_verdict(new VerdictBanner(m_document, actions)),
      m_banners(new BannerStack(m_verdict)),
      m_exports(new ExportFlow(m_document)),
      m_body(new QStackedWidget),
      m_state(new StatePanel),
      m_tree(new ParameterPane(m_parameters)),
      m_details(new QStackedWidget),
      m_overview(new OverviewPage(m_overviewModel)),
      m_inspector(new TensorInspector),
      m_findingsPanel(new FindingsPanel(m_findings)),
      m_byteMap(new ByteMapView(m_byteMapModel)),
      m_status(new StatusStrip(m_document, m_findings))
{
    setWindowTitle(displayFileName(m_document.path()));
    setWindowIcon(iconOf(m_verdict->tone()));
    makeActions();
    layOut();
    connectDocument();
    connectViews();
    showState();
    showSelection();
}

FilePage::~FilePage()
{
    // The views look at the members above, which would otherwise go first.
    m_document.disconnect();
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void FilePage::makeActions()
{
    m_showOverview = addPageAction(this, "showOverview", tr("&Overview"), tr("Ctrl+Shift+Home"),
                                   [this] { m_tree->view().deselect(); });
    m_showList = addPageAction(this, "showList", tr("&Flat list"), tr("Ctrl+Shift+T"),
                               [this] { m_parameters.setFlat(m_showList->isChecked()); });
    m_goToPartner = addPageAction(this, "goToPartner", {}, tr("Ctrl+Alt+G"), [this] {
        reveal(*m_parameters.outline()->partnerOf(*m_tree->view().selectedRow()));
    });
    m_showOverview->setCheckable(true);
    m_showList->setCheckable(true);
    addAction(QString())->setSeparator(true);
    addActions(m_inspector->actions());
}

void FilePage::layOut()
{
    m_tree->addButton(*m_showList);
    m_tree->addButton(*m_showOverview);
    m_inspector->addButton(*m_goToPartner);
    m_details->addWidget(m_overview);
    m_details->addWidget(m_inspector);
    m_sides = splitterOf("inspector", Qt::Horizontal, m_tree, m_details, {6300, 3700});
    m_body->addWidget(m_state);
    m_body->addWidget(m_sides);
    m_state->setObjectName("fileState");
    m_banners->addNotice(m_exports);

    QBoxLayout* column = gaplessColumn(this);
    column->addWidget(m_banners);
    column->addWidget(splitterOf("findings", Qt::Vertical, m_body, m_findingsPanel, {7300, 2700}), 1);
    column->addWidget(m_byteMap);
    column->addWidget(hairline());
    column->addWidget(m_status);
    m_findingsPanel->hide();
    m_byteMap->hide();
    forwardFocus(*this, *m_tree);
}

void FilePage::connectDocument()
{
    connect(&m_document, &Document::stateChanged, this, [this] {
        showState();
        if (!m_document.isReadable())
            showSelection();
    });
    connect(&m_document, &Document::diagnosed, this, &FilePage::showDamage);
    connect(&m_earlierSave, &EarlierSave::found, this, &FilePage::changed);
    connect(&m_document, &Document::scanned, this, [this](std::span<const TensorId> tensors) {
        const std::optional<RowId> row = m_tree->view().selectedRow();
        if (row && std::ranges::find(tensors, m_parameters.outline()->tensorAt(*row)) != tensors.end())
            showSelection();
    });
    connect(&m_parameters, &QAbstractItemModel::modelReset, this, &FilePage::showState);
    connect(&m_parameters, &ParameterModel::failed, this, [this](const QString& reason) {
        m_state->setState(iconOf(Tone::Bad), tr("The tree cannot be shown"), reason);
    });
}

void FilePage::connectViews()
{
    ParameterView* view = &m_tree->view();
    connect(view, &ParameterView::selectedRowChanged, this, &FilePage::showSelection);
    connect(view, &ParameterView::interestChanged, this,
            [this, view] { m_document.prioritize(view->tensorsOfInterest()); });
    connect(m_verdict, &VerdictBanner::changed, this, [this] {
        setWindowIcon(iconOf(m_verdict->tone()));
        emit changed();
    });
    connect(m_inspector, &TensorInspector::resultWanted, &m_document, &Document::scanTensor);
    connect(m_inspector, &TensorInspector::resultNoLongerWanted, &m_document, &Document::cancelTensorScan);
    connect(&m_document, &Document::tensorFailed, m_inspector, &TensorInspector::showFailure);
    connect(m_exports, &ExportFlow::runningChanged, this, &FilePage::changed);
    connect(m_findingsPanel, &FindingsPanel::placeChosen, this, &FilePage::reveal);
    connect(m_overview, &OverviewPage::weightChosen, this, &FilePage::reveal);
    connect(m_byteMap, &ByteMapView::placeChosen, this, &FilePage::reveal);
    connect(m_status, &StatusStrip::findingsToggled, this, [this] { setFindingsShown(!showsFindings()); });
    connect(m_status, &StatusStrip::findingChosen, this, [this](int row) {
        setFindingsShown(true);
        m_findingsPanel->choose(row);
    });
    connect(m_status, &StatusStrip::cancelRequested, this, [this] { m_document.cancelScan(); });
    connect(m_status, &StatusStrip::resumeRequested, this, [this] { m_document.resumeScan(); });
}

void FilePage::showState()
{
    const SharedOutline& outline = m_parameters.outline();
    const bool hasFailed = m_document.state() == Document::State::Failed;
    const bool isOpening = !hasFailed && (!outline || m_document.state() == Document::State::Opening);
    const bool hasTree = !hasFailed && !isOpening && outline->rowIds().size() > 1;
    const bool treeAppears = hasTree && !showsTree();
    m_state->setState(iconOf(Glyph::File),
                      isOpening ? tr("Reading the names and shapes…") : tr("There is nothing here to show"),
                      displayName(m_document.path()));
    m_body->setCurrentWidget(hasTree ? static_cast<QWidget*>(m_sides) : m_state);
    if (treeAppears && isVisible() && !m_findingsPanel->hasFocus())
        m_tree->setFocus();
    emit changed();
}

void FilePage::showSelection()
{
    const std::optional<RowId> row = m_tree->view().selectedRow();
    const SharedOutline& outline = m_parameters.outline();
    const std::optional<TensorId> tensor = row ? outline->tensorAt(*row) : std::nullopt;
    m_byteMap->setSelected(tensor);
    m_details->setCurrentWidget(row ? static_cast<QWidget*>(m_inspector) : m_overview);
    m_showOverview->setChecked(!row);

    const std::vector<RowId> rows = m_tree->view().selectedRows();
    const bool isCurrent = row && m_document.isReadable() && &outline->checkpoint() == m_document.manifest().get();
    m_goToPartner->setEnabled(isCurrent && rows.size() == 1 && outline->partnerOf(*row));
    m_goToPartner->setText(isCurrent && outline->weightOf(*row) ? tr("Go to its paramete&r")
                                                                : tr("Go to its optimize&r state"));
    if (m_document.state() == Document::State::ChangedOnDisk)
        m_inspector->showMessage(tr("The file has changed on disk. Reload it to see its values."));
    else if (m_document.state() == Document::State::Disconnected)
        m_inspector->showMessage(tr("The connection was lost. Reconnect to see the values."));
    else if (isCurrent)
        showRows(rows);
    else
        m_inspector->showMessage(tr("Select a tensor to see its values."));
    emit changed();
}

void FilePage::showRows(const std::vector<RowId>& rows)
{
    const Outline& outline = *m_parameters.outline();
    const OutlineRow& row = outline.row(rows.front());
    const std::optional<TensorId> tensor = outline.tensorAt(rows.front());
    if (rows.size() > 1) {
        Totals totals;
        for (const TensorId id : tensorsAt(outline.checkpoint(), outline.tensorsBelow(rows))) {
            if (isCounted(outline.checkpoint(), id))
                totals.add(outline.checkpoint().tensor(id));
        }
        m_inspector->showGroup(tr("%1 rows").arg(exactCountText(rows.size())), tr("Selection"), totals);
    } else if (row.isSection()) {
        m_inspector->showGroup(Cells::titleOf(row.section), tr("Group"), row.totals);
    } else if (!outline.isWholeNode(rows.front())) {
        m_inspector->showGroup(displayName(outline.pathOf(rows.front())), tr("Group"), row.totals);
    } else {
        m_inspector->showNode(m_document.checkpoint(), row.node, tensor ? m_document.results().find(*tensor) : nullptr);
    }
}

void FilePage::showDamage()
{
    const auto isOnMap = [](const Finding& finding) {
        return ByteMap::marks(finding) && (finding.extent || !finding.tensors.empty());
    };
    const bool isDamaged =
        m_document.manifest()->tensorIds().size() > 0 && std::ranges::any_of(m_document.diagnosis().findings, isOnMap);
    if (isDamaged && std::exchange(m_mayOpenByteMap, false)) {
        m_byteMap->show();
        emit changed();
    }
}

const std::string& FilePage::suggestedDonor() const
{
    return m_suggestedDonor.empty() ? m_earlierSave.path() : m_suggestedDonor;
}

void FilePage::suggestDonor(std::string path)
{
    if (path == m_suggestedDonor)
        return;
    m_suggestedDonor = std::move(path);
    emit changed();
}

void FilePage::addBanner(Banner* banner)
{
    m_banners->addNotice(banner);
}

void FilePage::reveal(NodeId node)
{
    m_tree->reveal(node);
}

void FilePage::goToFirstNonFinite()
{
    if (const std::optional<TensorId> tensor = firstNonFinite(m_document.diagnosis())) {
        reveal(m_document.manifest()->tensor(*tensor).mainName);
        m_inspector->showFirstNonFinite();
    }
}

bool FilePage::showsTree() const
{
    return m_body->currentWidget() == m_sides;
}

bool FilePage::showsFindings() const
{
    return !m_findingsPanel->isHidden();
}

bool FilePage::showsByteMap() const
{
    return !m_byteMap->isHidden();
}

void FilePage::setFindingsShown(bool areShown)
{
    m_findingsPanel->setVisible(areShown);
    m_status->setFindingsShown(areShown);
    (areShown ? static_cast<QWidget*>(m_findingsPanel) : m_tree)->setFocus();
    emit changed();
}

void FilePage::setByteMapShown(bool isShown)
{
    m_mayOpenByteMap = false;
    m_byteMap->setVisible(isShown);
    (isShown ? static_cast<QWidget*>(m_byteMap) : m_tree)->setFocus();
    emit changed();
}

} // namespace ckpt
