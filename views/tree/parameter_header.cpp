#include "views/tree/parameter_header.h"

#include <QContextMenuEvent>
#include <QMenu>
#include <QScopedValueRollback>
#include <QSettings>

#include <array>

namespace ckpt {
namespace {

struct Preset {
    const char* key;
    double digits; ///< Its width, in the width of a digit.
    bool isShown;
};

constexpr std::array<Preset, treeColumnCount> presets = {{{"name", 22, true},
                                                          {"status", 14.5, true},
                                                          {"verified", 14, false},
                                                          {"type", 7, true},
                                                          {"shape", 13, true},
                                                          {"device", 8.5, true},
                                                          {"count", 8.5, false},
                                                          {"min", 10, false},
                                                          {"max", 10, false},
                                                          {"mean", 10, true},
                                                          {"std", 10, true},
                                                          {"zeros", 8.5, false},
                                                          {"spread", 10.5, true}}};

constexpr int nameSection = static_cast<int>(TreeColumn::Name);

bool isUsersChoice(int section)
{
    return section != nameSection && section != static_cast<int>(TreeColumn::Verified);
}

QString settingOf(int section, QStringView aspect)
{
    return QStringLiteral("columns/%1/%2").arg(QLatin1String(presets.at(section).key), aspect);
}

} // namespace

ParameterHeader::ParameterHeader(QWidget* parent) : QHeaderView(Qt::Horizontal, parent)
{
    setAccessibleName(tr("Columns"));
    setSortIndicatorClearable(true);
    setSortIndicator(-1, Qt::AscendingOrder);
    connect(this, &QHeaderView::sectionResized, this,
            [this](int section) { m_fitsNames = m_fitsNames && (m_isFitting || section != nameSection); });
}

void ParameterHeader::restoreColumns()
{
    const QScopedValueRollback fitting(m_isFitting, true);
    const QSettings settings;
    const double digit = QFontMetricsF(font()).horizontalAdvance(u'0');
    for (int section = 0; section < treeColumnCount; ++section) {
        const Preset& preset = presets.at(section);
        resizeSection(section, settings.value(settingOf(section, u"width"), qRound(preset.digits * digit)).toInt());
        setSectionHidden(section, !settings.value(settingOf(section, u"shown"), preset.isShown).toBool());
    }
}

void ParameterHeader::saveColumns() const
{
    QSettings settings;
    for (int section = 0; section < treeColumnCount; ++section) {
        if (!isUsersChoice(section))
            continue;
        settings.setValue(settingOf(section, u"shown"), !isSectionHidden(section));
        if (!isSectionHidden(section))
            settings.setValue(settingOf(section, u"width"), sectionSize(section));
    }
}

void ParameterHeader::setColumnShown(TreeColumn column, bool isShown)
{
    const int section = static_cast<int>(column);
    if (isSectionHidden(section) != isShown)
        return;
    setSectionHidden(section, !isShown);
    fitNames();
    if (isUsersChoice(section))
        saveColumns();
}

void ParameterHeader::fitNames()
{
    if (!m_fitsNames || count() == 0)
        return;
    const QScopedValueRollback fitting(m_isFitting, true);
    const int narrowest = qRound(presets.front().digits * QFontMetricsF(font()).horizontalAdvance(u'0'));
    resizeSection(nameSection, std::max(narrowest, width() - (length() - sectionSize(nameSection))));
}

int ParameterHeader::leftOfFigures() const
{
    int left = -offset();
    for (int section = 0; section < static_cast<int>(TreeColumn::Type); ++section)
        left += sectionSize(section);
    return left;
}

QString ParameterHeader::titleOf(int section) const
{
    return model()->headerData(section, Qt::Horizontal).toString();
}

void ParameterHeader::fillColumnsMenu(QMenu& menu)
{
    for (int section = 0; section < count(); ++section) {
        if (!isUsersChoice(section))
            continue;
        QAction* action = menu.addAction(titleOf(section), this, [this, section](bool isChecked) {
            setColumnShown(static_cast<TreeColumn>(section), isChecked);
        });
        action->setCheckable(true);
        action->setChecked(!isSectionHidden(section));
    }
}

void ParameterHeader::fillSortMenu(QMenu& menu)
{
    const auto add = [&](const QString& title, int section, Qt::SortOrder order, bool isCurrent) {
        QAction* action = menu.addAction(title, this, [this, section, order] { setSortIndicator(section, order); });
        action->setCheckable(true);
        action->setChecked(isCurrent);
    };
    const int sorted = sortIndicatorSection();
    const bool isDescending = sortIndicatorOrder() == Qt::DescendingOrder;
    add(tr("The file's order"), -1, Qt::AscendingOrder, sorted < 0);
    for (int section = 0; section < count(); ++section) {
        if (!isSectionHidden(section))
            add(titleOf(section), section, sortIndicatorOrder(), section == sorted);
    }
    menu.addSeparator();
    add(tr("Descending"), sorted, isDescending ? Qt::AscendingOrder : Qt::DescendingOrder, isDescending);
}

void ParameterHeader::contextMenuEvent(QContextMenuEvent* event)
{
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    fillColumnsMenu(*menu);
    menu->popup(event->globalPos());
}

void ParameterHeader::mouseReleaseEvent(QMouseEvent* event)
{
    QHeaderView::mouseReleaseEvent(event);
    saveColumns();
}

void ParameterHeader::resizeEvent(QResizeEvent* event)
{
    QHeaderView::resizeEvent(event);
    fitNames();
}

} // namespace ckpt
