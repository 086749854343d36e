#include "app/browser/file_page.h"

#include "app/browser/verdict_banner.h"
#include "model/items/common/display_text.h"
#include "views/findings/byte_map_view.h"
#include "views/findings/status_strip.h"
#include "views/inspector/tensor_inspector.h"
#include "views/parts/pieces.h"
#include "views/parts/state_panel.h"
#include "views/theme/icons.h"

#include <QBoxLayout>
#include <QSplitter>
#include <QStackedWidget>

#include <algorithm>

namespace ckpt {

FilePage::FilePage(std::string path, const Actions& actions, QWidget* parent)
    : QWidget(parent),
      m_file(std::move(path)),
      m_parameters(m_file),
      m_findings(m_file),
      m_banners(new QVBoxLayout),
      m_verdict(new VerdictBanner(m_file, actions)),
      m_exports(new ExportFlow(m_file)),
      m_body(new QStackedWidget),
      m_state(new StatePanel),
      m_tree(new ParameterPane(m_parameters)),
      m_inspector(new TensorInspector),
      m_findingsPanel(new FindingsPanel(m_findings)),
      m_byteMap(new ByteMapView(m_file)),
      m_status(new StatusStrip(m_file, m_findings))
{
    setWindowTitle(displayFileName(document().path()));
    setWindowIcon(iconOf(m_verdict->tone()));
    layOut();
    addActions(m_inspector->actions());
    connectFile();
    connectViews();
    showState();
    showSelection();
}

FilePage::~FilePage()
{
    // The views look at the members above, which would otherwise go first.
    m_file.disconnect();
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void FilePage::layOut()
{
    m_sides = splitterOf("inspector", Qt::Horizontal, m_tree, m_inspector, {6300, 3700});
    m_body->addWidget(m_state);
    m_body->addWidget(m_sides);
    m_state->setObjectName("fileState");
    m_banners->addWidget(m_verdict);
    m_banners->addWidget(m_exports);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(m_banners);
    column->addWidget(splitterOf("findings", Qt::Vertical, m_body, m_findingsPanel, {7300, 2700}), 1);
    column->addWidget(m_byteMap);
    column->addWidget(hairline());
    column->addWidget(m_status);
    m_findingsPanel->hide();
    m_byteMap->hide();
    forwardFocus(*this, *m_tree);
}

void FilePage::connectFile()
{
    connect(&m_file, &OpenFile::stateChanged, this, [this] {
        showState();
        if (!m_file.isReadable())
            showSelection();
    });
    connect(&m_file, &OpenFile::diagnosed, this, &FilePage::showDamage);
    connect(&m_file, &OpenFile::scanned, this, [this](std::span<const TensorId> tensors) {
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
            [this, view] { document().prefer(view->tensorsOfInterest()); });
    connect(m_verdict, &VerdictBanner::changed, this, [this] {
        setWindowIcon(iconOf(m_verdict->tone()));
        emit changed();
    });
    connect(m_exports, &ExportFlow::runningChanged, this, &FilePage::changed);
    connect(m_findingsPanel, &FindingsPanel::placeChosen, this, &FilePage::reveal);
    connect(m_byteMap, &ByteMapView::placeChosen, this, &FilePage::reveal);
    connect(m_status, &StatusStrip::findingsToggled, this, [this] { setFindingsShown(!showsFindings()); });
    connect(m_status, &StatusStrip::findingChosen, this, [this](int row) {
        setFindingsShown(true);
        m_findingsPanel->choose(row);
    });
    connect(m_status, &StatusStrip::cancelRequested, this, [this] { document().cancelScan(); });
    connect(m_status, &StatusStrip::resumeRequested, this, [this] { document().resumeScan(); });
}

void FilePage::showState()
{
    const SharedOutline& outline = m_parameters.outline();
    const bool isOpening = !outline || document().state() == Document::State::Opening;
    const bool hasTree = !isOpening && outline->rowIds().size() > 1;
    const bool treeAppears = hasTree && !showsTree();
    m_state->setState(iconOf(Glyph::File),
                      isOpening ? tr("Reading the names and shapes…") : tr("There is nothing here to show"),
                      displayName(document().path()));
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

    if (document().state() == Document::State::ChangedOnDisk) {
        m_inspector->showMessage(tr("The file has changed on disk. Reload it to see its values."));
    } else if (!row || !m_file.isReadable() || &outline->checkpoint() != document().checkpoint().get()) {
        m_inspector->showMessage(tr("Select a tensor to see its values."));
    } else if (outline->row(*row).isFold()) {
        const Totals& totals = outline->row(*row).totals;
        m_inspector->showGroup(displayName(outline->pathOf(*row)), totals.tensors, totals.parameters, totals.bytes);
    } else {
        m_inspector->showNode(document().checkpoint(), outline->row(*row).node,
                              tensor ? document().results().find(*tensor) : nullptr);
    }
    emit changed();
}

void FilePage::showDamage()
{
    const auto isOnMap = [](const Finding& finding) {
        return ByteMap::marks(finding) && (finding.extent || !finding.tensors.empty());
    };
    const bool isDamaged = document().checkpoint()->tensorIds().size() > 0 &&
                           std::ranges::any_of(document().diagnosis().findings, isOnMap);
    if (isDamaged && !std::exchange(m_byteMapIsSettled, true)) {
        m_byteMap->show();
        emit changed();
    }
}

void FilePage::addBanner(QWidget* banner)
{
    m_banners->addWidget(banner);
}

void FilePage::reveal(NodeId node)
{
    m_tree->reveal(node);
}

void FilePage::goToFirstNonFinite()
{
    if (const std::optional<TensorId> tensor = firstNonFinite(document().diagnosis())) {
        reveal(document().checkpoint()->tensor(*tensor).mainName);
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
    m_byteMapIsSettled = true;
    m_byteMap->setVisible(isShown);
    (isShown ? static_cast<QWidget*>(m_byteMap) : m_tree)->setFocus();
    emit changed();
}

} // namespace ckpt
