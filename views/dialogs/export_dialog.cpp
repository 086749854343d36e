#include "views/dialogs/export_dialog.h"

#include "model/core/target_name.h"
#include "model/items/common/display_text.h"
#include "model/items/export/export_text.h"
#include "views/dialogs/device_targets.h"
#include "views/dialogs/target_chooser.h"
#include "views/parts/banner.h"
#include "views/parts/file_chooser.h"
#include "views/parts/pieces.h"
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

ExportDialog::ExportDialog(const Document& document, ExportSetup setup, QWidget* parent)
    : QDialog(parent),
      m_document(document),
      m_setup(std::move(setup)),
      m_prefix(wrapperPrefix(*m_document.manifest())),
      m_devices(new DeviceTargets(deviceUses(*m_document.manifest()), this)),
      m_form(new QFormLayout),
      m_remedies(new RemedyActions(this)),
      m_previewTitle(new Banner(Banner::Weight::Notice)),
      m_preview(new QPlainTextEdit)
{
    setWindowTitle(tr("Export"));
    const QString name = displayFileName(m_document.path());
    const QString title = m_setup.partPath.empty() ? tr("Export %1").arg(name)
                                                   : tr("Export %1 from %2").arg(displayName(m_setup.partPath), name);

    m_form->setHorizontalSpacing(spacing::page);
    m_form->setVerticalSpacing(spacing::wide);
    if (auto* firstTarget = m_devices->findChild<QComboBox*>())
        m_form->addRow(formLabel(tr("&Devices"), firstTarget), m_devices);
    addLostValues();
    addOptions();
    addDTypes();
    for (const Remedy::Action remedy : m_setup.remedies)
        applyRemedy(remedy);
    m_target = new TargetChooser(m_document.manifest(), *m_form, this);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Cancel)->setAutoDefault(false);
    m_export = buttons->addButton(tr("Export"), QDialogButtonBox::AcceptRole);
    m_export->setObjectName("export");
    m_export->setDefault(true);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(spacing::page, spacing::page, spacing::page, spacing::page);
    column->setSpacing(spacing::wide);
    column->addWidget(paragraph(title, headingFont()));
    column->addLayout(m_form);
    column->addLayout(makePreview(), 1);
    column->addWidget(buttons);
    resize(sizeHint().expandedTo({660, 0}));

    m_debounce.setSingleShot(true);
    m_debounce.setInterval(120); // Typing a name should not plan an export for each letter.
    connect(&m_debounce, &QTimer::timeout, this, &ExportDialog::plan);
    connect(m_devices, &DeviceTargets::changed, this, &ExportDialog::choicesChanged);
    connect(m_target, &TargetChooser::changed, this, &ExportDialog::choicesChanged);
    for (const QCheckBox* box : findChildren<QCheckBox*>())
        connect(box, &QCheckBox::toggled, this, &ExportDialog::choicesChanged);
    connect(&m_planner, &ExportPlanner::refused, this, [this](const Failure& failure) {
        showPreview(Tone::Bad, tr("This cannot be exported as it stands"), toQString(failure.message),
                    failure.remedies);
    });
    connect(&m_planner, &ExportPlanner::planned, this,
            [this](const ExportRequest& request, const ExportPreview& preview) {
                m_planned = request;
                m_planned.donorStamps = preview.donorStamps;
                std::vector<Remedy> remedies;
                for (const ExportPreview::Warning& warning : preview.warnings)
                    remedies.insert(remedies.end(), warning.remedies.begin(), warning.remedies.end());
                showPreview(preview.isFaithful() ? Tone::Good : Tone::Warning, tr("What will be written"),
                            previewText(preview), remedies);
            });
    connect(&document, &Document::stateChanged, this, [this] {
        if (!m_document.isReadable())
            reject();
    });
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(this, &QDialog::accepted, this, [this] { emit requested(m_planned); });
    connect(m_remedies, &RemedyActions::chosen, this, &ExportDialog::applyRemedy);
    choicesChanged();
}

void ExportDialog::applyRemedy(Remedy::Action remedy)
{
    if (remedy == Remedy::Action::ExportWeightsOnly) {
        m_weightsOnly->setChecked(true);
    } else {
        m_form->setRowVisible(m_lostValues, true);
        (remedy == Remedy::Action::FillFromDonor ? m_fill : m_drop)->setChecked(true);
    }
}

void ExportDialog::addLostValues()
{
    m_fill = checkBox("fill", tr("&Fill them from another checkpoint"), tr("Tensors match by path, dtype and shape."));
    m_donor = new FileChooser(tr("Checkpoint to fill from"), m_setup.otherFiles, folderOf(m_document.path()));
    m_drop = checkBox("drop", tr("&Leave out any that stay lost"),
                      tr("A dictionary loses the key. A field or a slot is left empty, so that positions hold."));
    m_donor->setPath(m_setup.donor);
    connect(m_donor, &FileChooser::pathChanged, this, [this] {
        m_fill->setChecked(true);
        choicesChanged();
    });

    m_lostValues = new QVBoxLayout;
    m_lostValues->setSpacing(spacing::normal);
    m_lostValues->addWidget(m_fill);
    m_lostValues->addWidget(m_donor);
    m_lostValues->addWidget(quietParagraph(tr("They get the donor's values. The lost ones cannot be brought back.")));
    m_lostValues->addWidget(m_drop);
    m_form->addRow(formLabel(tr("Lost values"), m_fill), m_lostValues);

    // Until a scan has ended, the export's own check may be the first to meet damage.
    const std::vector<Finding>& findings = m_document.diagnosis().findings;
    const bool mayBeLost = std::ranges::any_of(findings, [](const Finding& finding) {
        return finding.tensorStatus() != TensorStatus::Ok || finding.code == FindingCode::NotScanned;
    });
    m_form->setRowVisible(m_lostValues, mayBeLost);
}

void ExportDialog::addOptions()
{
    auto* options = new QVBoxLayout;
    options->setSpacing(spacing::normal);
    m_weightsOnly = checkBox("weightsOnly", tr("&Weights only: tensors and plain values, without classes"),
                             tr("The file then loads without its author's code, also with weights_only=True."));
    options->addWidget(m_weightsOnly);
    if (!m_prefix.empty()) {
        m_stripPrefix = checkBox("stripPrefix", tr("&Strip “%1” from the names").arg(displayName(m_prefix)),
                                 tr("A wrapper such as DataParallel or torch.compile put it there."));
        options->addWidget(m_stripPrefix);
    }
    m_form->addRow(formLabel(tr("Contents"), m_weightsOnly), options);
}

void ExportDialog::addDTypes()
{
    m_dtype = new QComboBox;
    m_dtype->setObjectName("dtype");
    m_dtype->setToolTip(plainToolTip(tr("A dtype casts the floating-point weights, and unpacks quantized ones.")));
    m_dtype->addItem(tr("As stored, where the format allows"));
    for (const DType dtype : exportDTypes)
        m_dtype->addItem(toQString(nameOf(dtype)));
    m_form->addRow(formLabel(tr("&Precision"), m_dtype), m_dtype);
    connect(m_dtype, &QComboBox::currentIndexChanged, this, &ExportDialog::choicesChanged);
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

    auto* column = new QVBoxLayout;
    column->setSpacing(0);
    column->addWidget(m_previewTitle);
    column->addWidget(m_preview, 1);
    return column;
}

void ExportDialog::choicesChanged()
{
    const Manifest& source = *m_document.manifest();
    if (!m_setup.partPath.empty())
        m_target->suggest(targetForPart(source, m_setup.partPath));
    else if (isChecked(m_fill) || isChecked(m_drop))
        m_target->suggest(taggedTarget(source, "mended"));
    else
        m_target->suggest(suggestedTarget(source, m_devices->mainTarget()));
    m_planner.cancel();
    m_debounce.start();
    showPreview(Tone::Neutral, tr("Checking…"), m_preview->toPlainText());
}

void ExportDialog::plan()
{
    if (isChecked(m_fill) && m_donor->path().empty()) {
        showPreview(Tone::Info, tr("Choose a checkpoint to fill from"),
                    tr("An earlier save of the same model will do, in any format that can be opened here."));
        return;
    }
    m_planner.plan(m_document.checkpoint(), {.target = m_target->target(),
                                             .devices = m_devices->map(),
                                             .donor = isChecked(m_fill) ? m_donor->path() : std::string(),
                                             .dropLost = isChecked(m_drop),
                                             .weightsOnly = isChecked(m_weightsOnly),
                                             .stripPrefix = isChecked(m_stripPrefix) ? m_prefix : std::string(),
                                             .dtype = dtypeNamed(m_dtype->currentText().toStdString()),
                                             .subtree = m_setup.subtree,
                                             .only = m_setup.only});
}

void ExportDialog::showPreview(Tone tone, const QString& title, const QString& text, std::span<const Remedy> remedies)
{
    m_previewTitle->setMessage(tone, title);
    m_previewTitle->setButtons(m_remedies->actionsFor(remedies));
    m_preview->setPlainText(text);
    m_export->setEnabled(tone == Tone::Good || tone == Tone::Warning);
}

} // namespace ckpt
