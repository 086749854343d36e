#include "views/parts/pieces.h"

#include "views/theme/theme.h"

#include <QAction>
#include <QLabel>
#include <QPushButton>

namespace ckpt {

QLabel* paragraph(const QString& text, const QFont& font)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setWordWrap(true);
    label->setMinimumWidth(1); // Or one long path would force the whole window wider.
    label->setFont(font);
    label->setText(text);
    return label;
}

QLabel* quietParagraph(const QString& text)
{
    QLabel* label = paragraph(text);
    // Selectable text is drawn in the colour of ordinary text, whatever the role.
    label->setTextInteractionFlags(Qt::NoTextInteraction);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

QLabel* sectionTitle(const QString& text)
{
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setFont(strongFont());
    return label;
}

QLabel* formLabel(const QString& text, QWidget* control)
{
    auto* label = new QLabel(text);
    label->setBuddy(control);
    label->setFixedHeight(control->sizeHint().height());
    return label;
}

QWidget* hairline()
{
    auto* line = new QWidget;
    line->setFixedHeight(1);
    line->setBackgroundRole(QPalette::Mid);
    line->setAutoFillBackground(true);
    return line;
}

QPushButton* buttonFor(QAction& action)
{
    auto* button = new QPushButton;
    const auto follow = [button, &action] {
        button->setText(action.text().remove(u'&'));
        button->setToolTip(action.statusTip());
        button->setEnabled(action.isEnabled());
    };
    follow();
    button->setObjectName(action.objectName());
    QObject::connect(&action, &QAction::changed, button, follow);
    QObject::connect(button, &QPushButton::clicked, &action, &QAction::trigger);
    return button;
}

void putOnPaper(QWidget& widget)
{
    widget.setBackgroundRole(QPalette::Base);
    widget.setAutoFillBackground(true);
}

} // namespace ckpt
