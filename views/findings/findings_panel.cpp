#include "views/findings/findings_panel.h"

#include "model/items/common/display_text.h"
#include "views/parts/pieces.h"
#include "views/parts/prompts.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QListView>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QScrollArea>
#include <QSplitter>
#include <QStyledItemDelegate>

namespace ckpt {
namespace {

class FindingDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        option->features |= QStyleOptionViewItem::HasDecoration;
        option->icon = iconOf(index.data(FindingsModel::ToneRole).value<Tone>());
        option->decorationSize = {24, 14};
    }
};

class PlainList : public QListView {
public:
    PlainList(QAbstractItemModel& model, const char* name, const QString& accessibleName)
    {
        setObjectName(name);
        setAccessibleName(accessibleName);
        setFrameShape(QFrame::NoFrame);
        setViewportMargins(spacing::normal, spacing::normal, spacing::normal, 0);
        useBaseBackground(*this);
        setUniformItemSizes(true);
        setLayoutMode(QListView::Batched); // One finding can list 100,000 tensors.
        setBatchSize(2000);
        setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        setTextElideMode(Qt::ElideMiddle);
        QListView::setModel(&model);
    }
};

} // namespace

QString snippetTitle(const Finding& finding, const Manifest& checkpoint)
{
    if (finding.code != FindingCode::PointerOnly)
        return FindingsPanel::tr("How to fix it");
    const bool isElsewhere = !finding.tensors.empty() && checkpoint.tensor(finding.tensors.front()).isPlaceholder;
    return isElsewhere ? FindingsPanel::tr("How to get the values") : FindingsPanel::tr("How to save it correctly");
}

void showSnippetOf(const Finding& finding, const Manifest& checkpoint, QWidget* parent)
{
    showSnippet(parent, snippetTitle(finding, checkpoint), toQString(finding.message + " " + finding.remedy),
                toQString(finding.snippet));
}

FindingsPanel::FindingsPanel(FindingsModel& model, QWidget* parent)
    : QWidget(parent),
      m_model(model),
      m_list(new PlainList(model, "findings", tr("Findings"))),
      m_places(new PlainList(m_tensors, "places", tr("Tensors of the finding"))),
      m_message(paragraph({}, strongFont())),
      m_remedy(paragraph()),
      m_snippet(new QPushButton)
{
    m_list->setItemDelegate(new FindingDelegate(this));
    auto* splitter = new QSplitter;
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(m_list);
    splitter->addWidget(makeExplanation());
    splitter->addWidget(m_places);
    splitter->setStretchFactor(1, 1);
    splitter->setSizes({230, 500, 380});

    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(splitter);
    setFocusProxy(m_list);

    connect(&model, &QAbstractItemModel::modelReset, this, &FindingsPanel::restore);
    connect(m_list->selectionModel(), &QItemSelectionModel::currentChanged, this, [this] {
        explain();
        if (!m_isRestoring)
            goToFirstPlace();
    });
    connect(m_list, &QListView::clicked, this, &FindingsPanel::goToFirstPlace);
    connect(m_list, &QListView::activated, this, &FindingsPanel::goToFirstPlace);
    const auto goToTensor = [this](const QModelIndex& index) {
        if (index.isValid())
            emit placeChosen(m_tensors.nodeAt(index.row()));
    };
    connect(m_places->selectionModel(), &QItemSelectionModel::currentChanged, this, goToTensor);
    connect(m_places, &QListView::clicked, this, goToTensor);
    connect(m_snippet, &QPushButton::clicked, this, [this] { showSnippetOf(*current(), *m_model.checkpoint(), this); });
    restore();
}

QWidget* FindingsPanel::makeExplanation()
{
    auto* page = new QWidget;
    auto* column = new QVBoxLayout(page);
    column->setContentsMargins(spacing::page, spacing::wide, spacing::page, spacing::wide);
    column->setSpacing(spacing::normal);
    column->addWidget(m_message);
    column->addWidget(m_remedy);
    column->addWidget(m_snippet, 0, Qt::AlignLeft);
    column->addStretch();

    auto* area = new QScrollArea;
    area->setAccessibleName(tr("What happened, and what to do"));
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setWidget(page);
    useBaseBackground(*page);
    return area;
}

const Finding* FindingsPanel::current() const
{
    return m_list->currentIndex().isValid() ? &m_model.findingAt(m_list->currentIndex().row()) : nullptr;
}

void FindingsPanel::choose(int row)
{
    m_list->setCurrentIndex(m_model.index(row));
    goToFirstPlace();
}

void FindingsPanel::restore()
{
    const QScopedValueRollback restoring(m_isRestoring, true);
    int row = std::max(m_model.rowCount() - 1, 0);
    while (row > 0 && std::tie(m_model.findingAt(row).code, m_model.findingAt(row).message) !=
                          std::tie(m_chosen.first, m_chosen.second))
        --row;
    m_list->setCurrentIndex(m_model.index(row));
    explain();
}

void FindingsPanel::explain()
{
    const Finding* finding = current();
    m_message->setText(finding ? toQString(finding->message) : tr("There are no findings."));
    m_remedy->setText(finding ? toQString(finding->remedy) : QString());
    m_snippet->setVisible(finding && !finding->snippet.empty());
    m_snippet->setText(finding ? snippetTitle(*finding, *m_model.checkpoint()) : QString());
    m_tensors.setTensors(m_model.checkpoint(), finding ? finding->tensors : std::vector<TensorId>());
    m_places->setVisible(m_tensors.rowCount() > 0);
}

void FindingsPanel::goToFirstPlace()
{
    const Finding* finding = current();
    if (!finding)
        return;
    m_chosen = {finding->code, finding->message};
    if (!finding->tensors.empty())
        emit placeChosen(m_tensors.nodeAt(0));
    else if (finding->node)
        emit placeChosen(*finding->node);
}

} // namespace ckpt
