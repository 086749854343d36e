#include "app/browser/file_commands.h"

#include "app/browser/actions.h"
#include "app/browser/workspace.h"
#include "model/analysis/scan/remedies.h"
#include "model/export/proposals.h"
#include "model/io/paths.h"
#include "model/items/common/display_text.h"
#include "model/items/tree/cells.h"
#include "model/items/tree/row_text.h"
#include "views/parts/prompts.h"

#include <QClipboard>
#include <QGuiApplication>

namespace ckpt {
namespace {

bool always(FilePage& /*page*/)
{
    return true;
}

bool canExport(FilePage& page)
{
    return page.document().isReadable() && page.showsTree() && !page.exports().isRunning();
}

bool canRepair(FilePage& page)
{
    const Verdict verdict = page.document().diagnosis().verdict;
    return canExport(page) && (verdict == Verdict::Corrupt || verdict == Verdict::PointerOnly);
}

bool canFill(FilePage& page)
{
    return canRepair(page) || (canExport(page) && page.document().diagnosis().find(FindingCode::ZeroRun));
}

const Remedy* replacementFor(FilePage& page)
{
    const std::vector<Remedy>& remedies = page.document().diagnosis().remedies;
    const auto found = std::ranges::find(remedies, Remedy::Action::ReplaceTensors, &Remedy::action);
    return found == remedies.end() ? nullptr : &*found;
}

/// With its folder, where only that tells it from the page's own file.
QString nameOfDonor(FilePage& page)
{
    const std::string& donor = page.suggestedDonor();
    const std::string name = fileNameOf(donor);
    const bool isNamesake = name == fileNameOf(page.document().path());
    return displayName(isNamesake ? joinPath(fileNameOf(folderOf(donor)), name) : name);
}

std::optional<NodeId> evidenceIn(FilePage& page)
{
    const Document& document = page.document();
    return page.showsTree() ? placeOfEvidence(*document.manifest(), document.diagnosis()) : std::nullopt;
}

/// It starts from what is already ignored, and offers the entry that the verdict is about.
void excuseTensors(FilePage& page)
{
    std::vector<std::string> globs = page.document().ignored();
    if (const std::optional<NodeId> place = evidenceIn(page))
        globs.push_back(page.document().manifest()->pathOf(*place));
    askWhatToIgnore(&page, globs,
                    [&page](std::vector<std::string> chosen) { page.document().setIgnored(std::move(chosen)); });
}

void checkDigest(FilePage& page)
{
    const QString title = FileCommands::tr("Check the SHA-256");
    const QString label =
        FileCommands::tr("The SHA-256 that this file should have. Leave it empty to see only what it is.");
    askForLine(&page, title, label, [&page, title](const std::string& text) {
        try {
            page.document().checkDigest(text.empty() ? std::nullopt : std::optional(expectedDigest(text)));
        } catch (const Error& error) {
            inform(&page, title, toQString(error.what()));
        }
    });
}

bool hasRow(FilePage& page)
{
    return page.showsTree() && page.tree().view().selectedRow();
}

bool hasOneRow(FilePage& page)
{
    return hasRow(page) && !page.tree().view().hasSeveralSelected();
}

/// Only while `hasRow`.
struct Selection {
    explicit Selection(FilePage& page)
        : outline(*page.parameters().outline()),
          id(*page.tree().view().selectedRow()),
          row(outline.row(id)),
          tensor(outline.tensorAt(id))
    {
    }

    QString expression() const { return row.isNode() ? expressionFor(outline.checkpoint(), row.node) : QString(); }

    const Outline& outline;
    RowId id;
    const OutlineRow& row;
    std::optional<TensorId> tensor;
};

void copy(const QString& text)
{
    QGuiApplication::clipboard()->setText(text);
}

void copyOfEachRow(FilePage& page, const std::function<QString(const Outline&, RowId)>& textOf)
{
    QStringList texts;
    for (const RowId id : page.tree().view().selectedRows())
        texts << textOf(*page.parameters().outline(), id);
    copy(texts.join(u'\n'));
}

} // namespace

FileCommands::FileCommands(const Actions& actions, Workspace& workspace, QObject* parent)
    : QObject(parent), m_actions(actions), m_workspace(workspace)
{
    bindReading();
    bindViews();
    bindExports();
    bindRow();
    connect(&workspace, &Workspace::fileAdded, this, &FileCommands::addContextMenu);
    connect(&workspace, &Workspace::currentPageChanged, this, &FileCommands::update);
    update();
}

void FileCommands::bind(QAction* action, Condition applies, Command run)
{
    connect(action, &QAction::triggered, this, [this, applies, run = std::move(run)] {
        if (FilePage* page = m_workspace.currentFile(); page && applies(*page))
            run(*page);
    });
    m_conditions.emplace_back(action, std::move(applies));
}

void FileCommands::update()
{
    FilePage* page = m_workspace.currentFile();
    for (const auto& [action, applies] : m_conditions)
        action->setEnabled(page && applies(*page));
    const QString donor = page ? nameOfDonor(*page) : QString();
    m_actions.replaceTensors->setText(donor.isEmpty() ? tr("Re&place from an earlier save…")
                                                      : tr("Re&place from %1…").arg(withoutMnemonics(donor)));
    m_actions.showFindings->setChecked(page && page->showsFindings());
    m_actions.showByteMap->setChecked(page && page->showsByteMap());
    if (const Finding* finding = page ? findingWithSnippet(page->document().diagnosis()) : nullptr)
        m_actions.showRemedy->setText(snippetTitle(*finding, *page->document().manifest()));
}

void FileCommands::bindReading()
{
    const auto isIn = [](Document::State state) {
        return [state](FilePage& page) { return page.document().state() == state; };
    };
    bind(m_actions.reload, always, [](FilePage& page) { page.document().reload(); });
    bind(m_actions.cancelScan, isIn(Document::State::Scanning), [](FilePage& page) { page.document().cancelScan(); });
    bind(m_actions.resumeScan, isIn(Document::State::Stopped), [](FilePage& page) { page.document().resumeScan(); });
    bind(
        m_actions.showRemedy, [](FilePage& page) { return findingWithSnippet(page.document().diagnosis()) != nullptr; },
        [](FilePage& page) {
            showSnippetOf(*findingWithSnippet(page.document().diagnosis()), *page.document().manifest(), &page);
        });
    bind(
        m_actions.goToNonFinite,
        [](FilePage& page) {
            return page.document().isReadable() && page.showsTree() && firstNonFinite(page.document().diagnosis());
        },
        &FilePage::goToFirstNonFinite);
    bind(
        m_actions.goToEvidence, [](FilePage& page) { return evidenceIn(page).has_value(); },
        [](FilePage& page) { page.reveal(*evidenceIn(page)); });
    bind(m_actions.excuseTensors, &FilePage::showsTree, excuseTensors);
    bind(
        m_actions.checkDigest,
        [](FilePage& page) { return page.document().manifest() && page.document().manifest()->files().size() == 1; },
        checkDigest);
}

void FileCommands::bindViews()
{
    bind(m_actions.filter, &FilePage::showsTree, [](FilePage& page) { page.tree().focusFilter(); });
    bind(m_actions.expandAll, &FilePage::showsTree, [](FilePage& page) { page.tree().view().expandGroups(); });
    bind(m_actions.collapseAll, &FilePage::showsTree, [](FilePage& page) { page.tree().view().collapseAll(); });
    bind(m_actions.showFindings, always, [](FilePage& page) { page.setFindingsShown(!page.showsFindings()); });
    bind(m_actions.showByteMap, always, [](FilePage& page) { page.setByteMapShown(!page.showsByteMap()); });
}

ExportSetup FileCommands::setupFor(FilePage& page) const
{
    ExportSetup setup = {.donor = page.suggestedDonor(), .otherFiles = m_workspace.filePaths()};
    std::erase(setup.otherFiles, page.document().path());
    return setup;
}

void FileCommands::bindExports()
{
    using enum Remedy::Action;
    const auto openDialogWith = [this](Remedy::Action remedy) {
        return [this, remedy](FilePage& page) {
            ExportSetup setup = setupFor(page);
            setup.remedies = {remedy};
            if (const Remedy* cure = page.document().diagnosis().cure(); cure && cure->weightsOnly)
                setup.remedies.insert(ExportWeightsOnly);
            page.exports().openDialog(std::move(setup));
        };
    };
    bind(m_actions.exportToCpu, canExport, [this](FilePage& page) { page.exports().exportToCpu(setupFor(page)); });
    bind(m_actions.exportWithOptions, canExport, [this](FilePage& page) { page.exports().openDialog(setupFor(page)); });
    bind(m_actions.exportWeightsOnly, canExport, openDialogWith(ExportWeightsOnly));
    bind(m_actions.exportSurvivors, canRepair, openDialogWith(DropLost));
    bind(m_actions.fillFromDonor, canFill, openDialogWith(FillFromDonor));
    bind(
        m_actions.replaceTensors, [](FilePage& page) { return canExport(page) && replacementFor(page); },
        [this](FilePage& page) {
            ExportSetup setup = setupFor(page);
            setup.remedies = {FillFromDonor};
            setup.request.replaced = replacementFor(page)->paths;
            page.exports().openDialog(std::move(setup));
        });
    bind(
        m_actions.cancelExport, [](FilePage& page) { return page.exports().isRunning(); },
        [](FilePage& page) { page.exports().cancel(); });

    const auto canExportRows = [](FilePage& page) {
        return canExport(page) && hasRow(page) &&
               (!hasOneRow(page) || Selection(page).tensor || Selection(page).row.totals.tensors > 0);
    };
    bind(m_actions.exportSelection, canExportRows, [this](FilePage& page) {
        const Selection selection(page);
        const std::vector<RowId> rows = page.tree().view().selectedRows();
        const auto [top, entries] = selection.outline.partOf(rows);
        ExportSetup setup = setupFor(page);
        setup.request = requestForPart(selection.outline.checkpoint(), top, entries);
        setup.tag = rows.size() > 1 ? tr("selection").toStdString() : selection.outline.pathOf(selection.id);
        if (rows.size() == 1 && selection.row.isSection())
            setup.tag = Cells::titleOf(selection.row.section).toLower().toStdString();
        page.exports().openDialog(std::move(setup));
    });

    const auto canExportTensor = [](FilePage& page) {
        const std::optional<TensorId> tensor =
            canExport(page) && hasOneRow(page) ? Selection(page).tensor : std::nullopt;
        return tensor && page.document().results().statusOf(*page.document().manifest(), *tensor) == TensorStatus::Ok;
    };
    bind(m_actions.exportTensor, canExportTensor,
         [](FilePage& page) { page.exports().exportTensor(Selection(page).row.node); });
}

void FileCommands::bindRow()
{
    bind(m_actions.copyPath, hasRow, [](FilePage& page) {
        copyOfEachRow(page, [](const Outline& outline, RowId id) { return displayName(outline.pathOf(id)); });
    });
    bind(
        m_actions.copyExpression,
        [](FilePage& page) { return hasOneRow(page) && !Selection(page).expression().isEmpty(); },
        [](FilePage& page) { copy(Selection(page).expression()); });
    bind(m_actions.copyStatistics, hasRow, [](FilePage& page) {
        copyOfEachRow(page, [&page](const Outline& outline, RowId id) {
            return statisticsText(outline, page.document().results(), id);
        });
    });
}

void FileCommands::addContextMenu(FilePage* page)
{
    ParameterView& view = page->tree().view();
    auto* separator = new QAction(&view);
    separator->setSeparator(true);
    view.addActions({m_actions.copyPath, m_actions.copyExpression, m_actions.copyStatistics, separator,
                     m_actions.exportSelection, m_actions.exportTensor});
    view.setContextMenuPolicy(Qt::ActionsContextMenu);
}

} // namespace ckpt
