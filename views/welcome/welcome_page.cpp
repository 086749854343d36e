#include "views/welcome/welcome_page.h"

#include "model/io/paths.h"
#include "model/items/common/display_text.h"
#include "views/parts/icon_label.h"
#include "views/parts/pieces.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"
#include "views/welcome/card.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace ckpt {

WelcomePage::WelcomePage(QWidget* parent)
    : QScrollArea(parent),
      m_buttons(new QHBoxLayout),
      m_samples(new QHBoxLayout),
      m_recentTitle(sectionTitle(tr("Recent"))),
      m_recent(new QVBoxLayout)
{
    auto* heading = new QGridLayout;
    heading->setHorizontalSpacing(spacing::page);
    heading->setVerticalSpacing(spacing::tight);
    heading->addWidget(new IconLabel(56, applicationIcon()), 0, 0, 2, 1);
    heading->addWidget(paragraph(tr("Checkpoint Browser"), titleFont()), 0, 1, Qt::AlignBottom);
    heading->addWidget(
        quietParagraph(
            tr("See what a checkpoint holds, why it will not load, and how to fix it. Your file is never changed.")),
        1, 1, Qt::AlignTop);

    m_buttons->setSpacing(spacing::normal);
    auto* start = new QHBoxLayout;
    start->setSpacing(spacing::wide);
    start->addLayout(m_buttons);
    start->addWidget(quietParagraph(tr("or drop one here")), 1);
    m_samples->setSpacing(spacing::wide);
    m_recent->setSpacing(0);

    auto* content = new QWidget;
    content->setMaximumWidth(100 * fontMetrics().horizontalAdvance(u'0'));
    auto* column = new QVBoxLayout(content);
    column->setSpacing(0);
    column->addStretch(2);
    column->addLayout(heading);
    column->addSpacing(2 * spacing::wide);
    column->addLayout(start);
    column->addSpacing(2 * spacing::page);
    column->addWidget(sectionTitle(tr("Try a sample")));
    column->addSpacing(spacing::normal);
    column->addLayout(m_samples);
    column->addSpacing(2 * spacing::wide);
    column->addWidget(m_recentTitle);
    column->addSpacing(spacing::tight);
    column->addLayout(m_recent);
    column->addStretch(3);

    auto* page = new QWidget;
    auto* row = new QHBoxLayout(page);
    row->addStretch();
    row->addWidget(content, 1);
    row->addStretch();
    setAccessibleName(tr("Welcome"));
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setWidgetResizable(true);
    setWidget(page);
    useBaseBackground(*page);
}

void WelcomePage::addButton(QAction& action)
{
    QPushButton* button = buttonFor(action);
    button->setDefault(m_buttons->isEmpty());
    if (m_buttons->isEmpty())
        forwardFocus(*this, *button);
    m_buttons->addWidget(button);
}

void WelcomePage::addSample(QAction& action)
{
    auto* card = new Card(Card::Variant::Tile, action.icon(), action.iconText(), action.statusTip());
    card->setObjectName(action.objectName());
    connect(card, &Card::clicked, &action, &QAction::trigger);
    m_samples->addWidget(card, 1);
}

void WelcomePage::setRecentFiles(const std::vector<std::string>& paths)
{
    constexpr int mostShown = 6;
    discardWidgets(*m_recent);
    for (const std::string& path : paths) {
        if (m_recent->count() == mostShown)
            break;
        auto* card =
            new Card(Card::Variant::Line, iconOf(Glyph::File), displayFileName(path), displayName(folderOf(path)));
        card->setObjectName("recentFile");
        card->setToolTip(plainToolTip(displayName(path)));
        connect(card, &Card::clicked, this, [this, path] { emit fileChosen(path); });
        m_recent->addWidget(card);
    }
    m_recentTitle->setHidden(paths.empty());
}

} // namespace ckpt
