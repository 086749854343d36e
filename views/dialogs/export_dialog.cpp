#include "views/dialogs/export_dialog.h"

#include "model/items/common/display_text.h"
#include "model/items/export/export_text.h"
#include "views/dialogs/device_targets.h"
#include "views/dialogs/target_chooser.h"
#include "views/parts/file_chooser.h"
#include "views/parts/icon_label.h"
#include "views/parts/pieces.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>

namespace ckpt {
namespace {

QCheckBox* checkBox(const char* name, const QString& text, const QString& toolTip)
{
    auto* box = new QCheckBox(text);
    box->setObjectName(name);
    box->setToolTip(plainToolTip(toolTip));
    return box;
}

bool isChecked(const QCheckBox* box)
{
    return box && box->isChecked();
}

} // namespace

ExportDialog::ExportDialog(const OpenFile& file, ExportSetup setup, QWidget* parent)
    : QDialog(parent),
      m_document(file.document()),
      m_setup(std::move(setup)),
      m_prefix(wrapperPrefix(*m_document.checkpoint())),
      m_devices(new DeviceTargets(deviceUses(*m_document.checkpoint()), this)),
      m_previewIcon(new IconLabel(16)),
      m_previewTitle(sectionTitle({})),
      m_preview(new QPlainTextEdit)
{
    setWindowTitle(tr("Export"));
    const QString name = displayFileName(m_document.path());
    const QString title = m_setup.partPath.empty() ? tr("Export %1").arg(name)
                                                   : tr("Export %1 from %2").arg(displayName(m_setup.partPath), name);

    auto* form = new QFormLayout;
    form->setHorizontalSpacing(spacing::page);
    form->setVerticalSpacing(spacing::wide);
    if (auto* firstTarget = m_devices->findChild<QComboBox*>())
        form->addRow(formLabel(tr("&Devices"), firstTarget), m_devices);
    addLostValues(*form);
    addOptions(*form);
    m_target = new TargetChooser(m_document.checkpoint(), *form, this);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Cancel)->setAutoDefault(false);
    m_export = buttons->addButton(tr("Export"), QDialogButtonBox::AcceptRole);
    m_export->setObjectName("export");
    m_export->setDefault(true);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(spacing::page, spacing::page, spacing::page, spacing::page);
    column->setSpacing(spacing::wide);
    column->addWidget(paragraph(title, headingFont()));
    column->addLayout(form);
    column->addWidget(hairline());
    column->addLayout(makePreview(), 1);
    column->addWidget(buttons);
    resize(sizeHint().expandedTo({660, 0}));

    m_pause.setSingleShot(true);
    m_pause.setInterval(120); // Typing a name should not plan an export for each letter.
    connect(&m_pause, &QTimer::timeout, this, &ExportDialog::plan);
    connect(m_devices, &DeviceTargets::changed, this, &ExportDialog::choicesChanged);
    connect(m_target, &TargetChooser::changed, this, &ExportDialog::choicesChanged);
    for (const QCheckBox* box : findChildren<QCheckBox*>())
        connect(box, &QCheckBox::toggled, this, &ExportDialog::choicesChanged);
    connect(&m_planner, &ExportPlanner::refused, this, [this](const QString& reason) {
        showPreview(Tone::Bad, tr("This cannot be exported as it stands"), reason);
    });
    connect(&m_planner, &ExportPlanner::planned, this,
            [this](const ExportRequest& request, const ExportPreview& preview) {
                m_planned = request;
                showPreview(preview.isFaithful() ? Tone::Good : Tone::Warning, tr("What will be written"),
                            previewText(preview));
            });
    connect(&file, &OpenFile::stateChanged, this, [this, &file] {
        if (!file.isReadable())
            reject();
    });
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(this, &QDialog::accepted, this, [this] { emit requested(m_planned); });
    choicesChanged();
}

void ExportDialog::addLostValues(QFormLayout& form)
{
    m_fill = checkBox("fill", tr("&Fill them from another checkpoint"), tr("Tensors match by path, dtype and shape."));
    m_donor = new FileChooser(tr("Checkpoint to fill from"), m_setup.otherFiles, folderOf(m_document.path()));
    m_drop = checkBox("drop", tr("&Leave out any that stay lost"),
                      tr("A dictionary loses the key. A field or a slot is left empty, so that positions hold."));
    m_fill->setChecked(m_setup.fills);
    m_donor->setPath(m_setup.donor);
    m_drop->setChecked(m_setup.dropsLost);
    connect(m_donor, &FileChooser::pathChanged, this, [this] {
        m_fill->setChecked(true);
        choicesChanged();
    });

    auto* choices = new QVBoxLayout;
    choices->setSpacing(spacing::normal);
    choices->addWidget(m_fill);
    choices->addWidget(m_donor);
    choices->addWidget(quietParagraph(tr("They get the donor's values. The lost ones cannot be brought back.")));
    choices->addWidget(m_drop);
    form.addRow(formLabel(tr("Lost values"), m_fill), choices);

    // Until a scan has ended, the export's own check may be the first to meet damage.
    const std::vector<Finding>& findings = m_document.diagnosis().findings;
    const bool mayBeLost = std::ranges::any_of(findings, [](const Finding& finding) {
        return finding.tensorStatus() != TensorStatus::Ok || finding.code == FindingCode::NotScanned;
    });
    if (!mayBeLost && !m_setup.fills)
        form.setRowVisible(choices, false);
}

void ExportDialog::addOptions(QFormLayout& form)
{
    auto* options = new QVBoxLayout;
    options->setSpacing(spacing::normal);
    m_weightsOnly = checkBox("weightsOnly", tr("&Weights only: tensors and plain values, without classes"),
                             tr("The file then loads without its author's code, also with weights_only=True."));
    m_weightsOnly->setChecked(m_setup.weightsOnly);
    options->addWidget(m_weightsOnly);
    if (!m_prefix.empty()) {
        m_stripPrefix = checkBox("stripPrefix", tr("&Strip “%1” from the names").arg(displayName(m_prefix)),
                                 tr("A wrapper such as DataParallel or torch.compile put it there."));
        options->addWidget(m_stripPrefix);
    }
    form.addRow(formLabel(tr("Contents"), m_weightsOnly), options);
}

QLayout* ExportDialog::makePreview()
{
    m_preview->setObjectName("preview");
    m_preview->setAccessibleName(tr("Preview"));
    m_preview->setReadOnly(true);
    m_preview->setTabChangesFocus(true);
    m_preview->document()->setDocumentMargin(spacing::normal);
    m_preview->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    m_preview->setMinimumHeight(10 * fontMetrics().lineSpacing());

    auto* grid = new QGridLayout;
    grid->setSpacing(spacing::normal);
    grid->addWidget(m_previewIcon, 0, 0);
    grid->addWidget(m_previewTitle, 0, 1);
    grid->addWidget(m_preview, 1, 0, 1, 2);
    grid->setRowStretch(1, 1);
    return grid;
}

void ExportDialog::choicesChanged()
{
    const Checkpoint& source = *m_document.checkpoint();
    m_target->suggest(m_setup.partPath.empty() ? suggestedTarget(source, m_devices->mainTarget())
                                               : targetForPart(source, m_setup.partPath));
    m_planner.cancel();
    m_pause.start();
    showPreview(Tone::Neutral, tr("Checking…"), m_preview->toPlainText());
}

void ExportDialog::plan()
{
    if (isChecked(m_fill) && m_donor->path().empty()) {
        showPreview(Tone::Info, tr("Choose a checkpoint to fill from"),
                    tr("An earlier save of the same model will do, in any format that can be opened here."));
        return;
    }
    m_planner.plan(m_document,
                   {.target = m_target->target(),
                    .devices = m_devices->map(),
                    .dropLost = isChecked(m_drop),
                    .weightsOnly = isChecked(m_weightsOnly),
                    .stripPrefix = isChecked(m_stripPrefix) ? m_prefix : std::string(),
                    .subtree = m_setup.subtree,
                    .onlyPrefix = m_setup.onlyPrefix},
                   isChecked(m_fill) ? m_donor->path() : std::string());
}

void ExportDialog::showPreview(Tone tone, const QString& title, const QString& text)
{
    m_previewIcon->setIcon(iconOf(tone));
    m_previewTitle->setText(title);
    m_preview->setPlainText(text);
    m_export->setEnabled(tone == Tone::Good || tone == Tone::Warning);
}

} // namespace ckpt
