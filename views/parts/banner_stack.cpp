#include "views/parts/banner_stack.h"

#include "views/parts/banner.h"
#include "views/parts/pieces.h"

#include <QBoxLayout>
#include <QEvent>

#include <algorithm>
#include <utility>

namespace ckpt {

BannerStack::BannerStack(Banner* verdict, QWidget* parent) : QWidget(parent)
{
    gaplessColumn(this);
    add(verdict);
    connect(verdict, &Banner::messageChanged, this, [this, verdict, last = verdict->tone()]() mutable {
        if (std::exchange(last, verdict->tone()) != verdict->tone() && verdict->tone() >= Tone::Warning)
            bringToFront(verdict);
    });
    verdict->show();
}

void BannerStack::addNotice(Banner* notice)
{
    add(notice);
    connect(notice, &Banner::messageChanged, this, [this, notice] { bringToFront(notice); });
}

/// Each has a frame for the stack to hide, so that whether the banner itself is hidden stays its own affair.
void BannerStack::add(Banner* banner)
{
    auto* frame = new QWidget;
    gaplessColumn(frame)->addWidget(banner);
    layout()->addWidget(frame);
    banner->installEventFilter(this);
    m_banners << banner;
    showFront();
}

void BannerStack::bringToFront(Banner* banner)
{
    m_banners.move(m_banners.indexOf(banner), 0);
    showFront();
}

void BannerStack::showFront()
{
    const auto front = std::ranges::find_if_not(m_banners, &QWidget::isHidden);
    for (const Banner* banner : std::as_const(m_banners))
        banner->parentWidget()->setVisible(front != m_banners.end() && banner == *front);
}

bool BannerStack::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (event->type() == QEvent::ShowToParent || event->type() == QEvent::HideToParent)
        showFront();
    return false;
}

} // namespace ckpt
