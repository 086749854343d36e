#include "views/overview/overview_page.h"

#include "model/items/common/display_text.h"
#include "views/overview/share_bars.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"
#include "views/tiles/tile_grid.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

namespace ckpt {

OverviewPage::OverviewPage(OverviewModel& model, QWidget* parent)
    : QScrollArea(parent),
      m_model(model),
      m_headline(paragraph({}, headingFont())),
      m_training(quietParagraph()),
      m_gridHeading(makeGridHeading()),
      m_grid(new TileGrid(tr("Layers against kinds"))),
      m_standouts(paragraph()),
      m_shares{new ShareBars(tr("In the checkpoint")), new ShareBars(tr("Weights by kind")),
               new ShareBars(tr("Weights by precision"))}
{
    setAccessibleName(tr("Overview"));
    m_headline->setObjectName("modelHeadline");
    m_training->setObjectName("training");
    m_standouts->setObjectName("standouts");
    m_standouts->setAccessibleName(tr("What stands out"));
    m_standouts->setTextFormat(Qt::RichText);
    m_standouts->setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);

    QBoxLayout* column = scrollingColumn(*this);
    for (QWidget* part : std::initializer_list<QWidget*>{m_headline, m_training, m_gridHeading, m_grid, m_standouts})
        column->addWidget(part);
    for (ShareBars* shares : m_shares)
        column->addWidget(shares);
    column->addStretch(1);

    connect(&model, &OverviewModel::changed, this, &OverviewPage::refresh);
    connect(&model, &OverviewModel::failed, m_headline, &QLabel::setText);
    connect(m_grid, &TileGrid::activated, this, &OverviewPage::choose);
    connect(m_standouts, &QLabel::linkActivated, this, [this](const QString& cell) { choose(cell.toULongLong()); });
    refresh();
}

QWidget* OverviewPage::makeGridHeading()
{
    auto* measures = new QComboBox;
    measures->setObjectName("measure");
    measures->setAccessibleName(tr("Measure to colour by"));
    for (const Measure measure : allMeasures)
        measures->addItem(toQString(titleOf(measure)));
    connect(measures, &QComboBox::currentIndexChanged, this,
            [this](int index) { m_model.setMeasure(allMeasures.at(index)); });

    auto* heading = new QWidget;
    auto* row = new QHBoxLayout(heading);
    row->setContentsMargins({});
    row->addWidget(sectionTitle(tr("Layers")), 1);
    row->addWidget(quietLabel(tr("Colour")));
    row->addWidget(measures);
    return heading;
}

void OverviewPage::refresh()
{
    const Overview none;
    const Overview& overview = m_model.overview() ? *m_model.overview() : none;
    m_headline->setText(m_model.overview() ? toQString(overview.headline()) : tr("Overview"));
    m_headline->setToolTip(countedText(overview.parameters, tr("%1 parameter"), tr("%1 parameters")));
    m_training->setText(toQString(overview.trainingText()));
    m_training->setHidden(m_training->text().isEmpty());
    m_grid->setMap(m_model.tiles());
    m_grid->setVisible(m_grid->map() != nullptr);
    m_gridHeading->setVisible(m_grid->map() != nullptr);
    showStandouts(overview);
    m_shares[0]->setShares(overview.roles.size() > 1 ? overview.roles : none.roles);
    m_shares[1]->setShares(overview.families);
    m_shares[2]->setShares(overview.dtypes);
}

void OverviewPage::showStandouts(const Overview& overview)
{
    QString html = QStringLiteral("<b>%1</b>").arg(m_standouts->accessibleName());
    for (const Overview::Standout& standout : overview.standouts)
        html += QStringLiteral(R"(<br>%1 <a href="%2">%3</a>)")
                    .arg(toQString(overview.describe(standout)).toHtmlEscaped(), QString::number(standout.cell),
                         tr("Show"));
    m_standouts->setText(html);
    m_standouts->setHidden(overview.standouts.empty());
}

void OverviewPage::choose(std::size_t cell)
{
    emit weightChosen(m_model.overview()->figures.at(cell).weight);
}

} // namespace ckpt
