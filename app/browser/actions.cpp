#include "app/browser/actions.h"

#include "views/theme/icons.h"

namespace ckpt {

Actions::Actions(QObject* parent)
    : QObject(parent),
      open(make("open", tr("&Open…"), QKeySequence::Open, tr("Open checkpoints"))),
      compare(make("compare", tr("&Compare…"), tr("Ctrl+D"), tr("Compare two checkpoints"))),
      closeTab(make("closeTab", tr("Close &tab"), tr("Ctrl+W"))),
      nextTab(make("nextTab", tr("&Next tab"), tr("Ctrl+PgDown"))),
      previousTab(make("previousTab", tr("&Previous tab"), tr("Ctrl+PgUp"))),
      quit(make("quit", tr("&Quit"), tr("Ctrl+Q"))),
      about(make("about", tr("&About Checkpoint Browser"))),
      reload(make("reload", tr("Re&load"), QKeySequence::Refresh, tr("Read the file again"))),
      cancelScan(make("cancelScan", tr("&Cancel the scan"), tr("Ctrl+."))),
      resumeScan(make("resumeScan", tr("&Resume the scan"), tr("Ctrl+Shift+R"))),
      showRemedy(make("showRemedy", tr("How to fix it"), QKeySequence::HelpContents)),
      goToNonFinite(make("goToNonFinite", tr("Go to first &NaN"), tr("Ctrl+J"), tr("Show the first NaN or Inf"))),
      exportToCpu(make("exportToCpu", tr("&Export to CPU"), tr("Ctrl+E"),
                       tr("Write a copy that loads on any machine, beside this file"))),
      exportWithOptions(make("exportWithOptions", tr("E&xport…"), tr("Ctrl+Shift+E"),
                             tr("Choose the devices, the format and the name"))),
      exportSurvivors(make("exportSurvivors", tr("Export what sur&vives…"))),
      fillFromDonor(make("fillFromDonor", tr("&Fill from another checkpoint…"))),
      cancelExport(make("cancelExport", tr("Cancel the export"))),
      filter(make("filter", tr("&Filter"), QKeySequence::Find)),
      expandAll(make("expandAll", tr("&Expand all"), tr("Ctrl+]"))),
      collapseAll(make("collapseAll", tr("Co&llapse all"), tr("Ctrl+["))),
      showFindings(make("showFindings", tr("&Findings"), tr("Ctrl+I"))),
      showByteMap(make("showByteMap", tr("&Map of the bytes"), tr("Ctrl+B"))),
      copyPath(make("copyPath", tr("Copy &path"), QKeySequence::Copy)),
      copyExpression(make("copyExpression", tr("Copy &expression"), tr("Ctrl+Shift+C"))),
      copyStatistics(make("copyStatistics", tr("Copy &statistics"), tr("Ctrl+Alt+C"))),
      exportSelection(make("exportSelection", tr("Export the &selection…"), tr("Ctrl+Alt+E"))),
      exportTensor(make("exportTensor", tr("Export the tensor as .&npy…"), tr("Ctrl+Alt+N")))
{
    open->setIcon(iconOf(Glyph::File));
    compare->setIcon(iconOf(Glyph::Compare));
    compare->setIconText(tr("Compare…"));
    exportToCpu->setIcon(iconOf(Glyph::Export));
    reload->setIcon(iconOf(Glyph::Reload));
    filter->setIcon(iconOf(Glyph::Search));
    copyPath->setIcon(iconOf(Glyph::Copy));
    showFindings->setCheckable(true);
    showByteMap->setCheckable(true);
    // The tree has it. Elsewhere the key copies what that view shows, such as a range of values.
    copyPath->setShortcutContext(Qt::WidgetShortcut);
    quit->setMenuRole(QAction::QuitRole);
    about->setMenuRole(QAction::AboutRole);
}

QAction* Actions::make(const char* name, const QString& text, const QKeySequence& shortcut, const QString& tip)
{
    auto* action = new QAction(text, this);
    action->setObjectName(name);
    action->setShortcut(shortcut);
    action->setStatusTip(tip);
    if (!tip.isEmpty())
        action->setToolTip(tr("%1 (%2)").arg(tip, shortcut.toString(QKeySequence::NativeText)));
    return action;
}

} // namespace ckpt
