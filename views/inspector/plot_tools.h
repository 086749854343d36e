#pragma once

#include <QList>

#include <functional>

class QAction;
class QCheckBox;
class QLayout;
class QWidget;

/// What goes with the plots of a tensor, and with those of a pair.
namespace ckpt {

class Plot;

/// Gives `page` the actions for the log scale, the zoom and saving, and returns them. `current` is the plot to act on.
QList<QAction*> addPlotActions(QWidget* page, QCheckBox* logScale, const std::function<Plot&()>& current);

/// The row above a plot.
QLayout* toolRow(QWidget* controls);

} // namespace ckpt
