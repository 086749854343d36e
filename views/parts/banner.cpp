#include "views/parts/banner.h"

#include "views/parts/icon_label.h"
#include "views/parts/pieces.h"
#include "views/theme/colors.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QProgressBar>
#include <QPushButton>

#include <utility>

namespace ckpt {
namespace {

constexpr int iconColumn = 26;

/// A message can quote a file at any length, and must not push the tree off the screen.
QString shortened(const QString& text)
{
    constexpr qsizetype longest = 480;
    return text.size() > longest ? text.left(longest) + u'…' : text;
}

} // namespace

QProgressBar* progressBar(const QString& accessibleName)
{
    auto* bar = new QProgressBar;
    bar->setAccessibleName(accessibleName);
    bar->setRange(0, 1000);
    bar->setTextVisible(false);
    bar->setFixedSize(150, 12);
    return bar;
}

void setShare(QProgressBar& bar, double share)
{
    bar.setValue(qRound(std::clamp(share, 0.0, 1.0) * bar.maximum()));
}

Banner::Banner(Weight weight, QWidget* parent)
    : QWidget(parent),
      m_weight(weight),
      m_icon(new IconLabel(weight == Weight::Verdict ? iconColumn : 18)),
      m_headline(paragraph({}, weight == Weight::Verdict ? headingFont() : strongFont())),
      m_detail(quietParagraph()),
      m_progress(progressBar(tr("Progress"))),
      m_buttons(new QHBoxLayout)
{
    auto* words = new QVBoxLayout;
    words->setSpacing(spacing::tight - 1);
    words->addWidget(m_headline);
    words->addWidget(m_detail);
    m_buttons->setSpacing(spacing::normal);

    const int inset = (iconColumn - m_icon->width()) / 2; // Stacked banners line up, whatever their weight.
    const int padding = weight == Weight::Verdict ? spacing::wide : spacing::normal;
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(spacing::page + inset, padding, spacing::page, padding + 1);
    row->setSpacing(spacing::wide);
    row->addWidget(m_icon);
    row->addSpacing(inset);
    row->addLayout(words, 1);
    row->addWidget(m_progress);
    row->addLayout(m_buttons);
    m_progress->hide();
    // Room for both lines from the start, so that the page below holds still while a verdict changes.
    if (weight == Weight::Verdict)
        row->addStrut(m_headline->fontMetrics().height() + words->spacing() + fontMetrics().height() + 2);
}

void Banner::setMessage(Tone tone, const QString& headline, const QString& detail)
{
    m_tone = tone;
    m_icon->setIcon(iconOf(tone));
    m_headline->setText(shortened(headline));
    m_detail->setText(shortened(detail));
    m_detail->setHidden(detail.isEmpty());
    setAccessibleName(headline);
    setAccessibleDescription(detail);
    update();
    emit messageChanged();
}

void Banner::setButtons(const QList<QAction*>& actions)
{
    if (std::exchange(m_actions, actions) == actions)
        return;
    discardWidgets(*m_buttons);
    for (QAction* action : actions) {
        QPushButton* button = buttonFor(*action);
        button->setDefault(m_weight == Weight::Verdict && action == actions.front());
        m_buttons->addWidget(button);
    }
}

void Banner::setProgress(std::optional<double> share)
{
    m_progress->setVisible(share.has_value());
    setShare(*m_progress, share.value_or(0));
}

QString Banner::headline() const
{
    return m_headline->text();
}

QString Banner::detail() const
{
    return m_detail->text();
}

void Banner::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    const QColor wash = toneBackground(m_tone, palette());
    painter.fillRect(rect(), wash);
    painter.fillRect(0, height() - 1, width(), 1, blend(wash, toneColor(m_tone, palette()), 0.22));
}

} // namespace ckpt
