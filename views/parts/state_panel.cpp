#include "views/parts/state_panel.h"

#include "views/parts/icon_label.h"
#include "views/parts/pieces.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QLabel>

namespace ckpt {

StatePanel::StatePanel(QWidget* parent)
    : QWidget(parent), m_icon(new IconLabel(40)), m_title(paragraph({}, headingFont())), m_detail(quietParagraph())
{
    useBaseBackground(*this);
    m_icon->setEnabled(false); // A disabled glyph is drawn grey.
    m_title->setAlignment(Qt::AlignCenter);
    m_detail->setAlignment(Qt::AlignCenter);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(3 * spacing::page, spacing::page, 3 * spacing::page, spacing::page);
    column->setSpacing(spacing::normal);
    column->addStretch(2);
    column->addWidget(m_icon, 0, Qt::AlignHCenter);
    column->addWidget(m_title);
    column->addWidget(m_detail);
    column->addStretch(3);
}

void StatePanel::setState(const QIcon& icon, const QString& title, const QString& detail)
{
    m_icon->setIcon(icon);
    m_title->setText(title);
    m_detail->setText(detail);
    setAccessibleName(title);
}

QString StatePanel::title() const
{
    return m_title->text();
}

} // namespace ckpt
