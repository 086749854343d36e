#include "views/inspector/plot_tools.h"

#include "views/parts/make_action.h"
#include "views/plots/plot.h"
#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QCheckBox>

namespace ckpt {

QList<QAction*> addPlotActions(QWidget* page, QCheckBox* logScale, const std::function<Plot&()>& current)
{
    QAction* scale = addPageAction(page, "useLogScale", Plot::tr("&Log scale"), Plot::tr("Ctrl+L"),
                                   [logScale] { logScale->toggle(); });
    scale->setCheckable(true);
    QObject::connect(logScale, &QCheckBox::toggled, scale, &QAction::setChecked);
    return {scale,
            addPageAction(page, "resetZoom", Plot::tr("Reset the &zoom"), Plot::tr("Ctrl+0"),
                          [current] { current().resetZoom(); }),
            addPageAction(page, "savePlot", Plot::tr("S&ave the plot…"), Plot::tr("Ctrl+Shift+S"),
                          [current] { current().saveAs(); })};
}

QLayout* toolRow(QWidget* controls)
{
    auto* row = new QHBoxLayout;
    row->setContentsMargins(spacing::page, spacing::normal, spacing::page, 0);
    row->addWidget(controls);
    row->addStretch();
    return row;
}

} // namespace ckpt
