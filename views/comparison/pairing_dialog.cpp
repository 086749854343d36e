#include "views/comparison/pairing_dialog.h"

#include "model/io/error.h"
#include "model/items/common/display_text.h"
#include "views/parts/pieces.h"
#include "views/parts/prompts.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>

#include <cmath>

namespace ckpt {
namespace {

/// Suggests the first two steps of the tensors' names.
QComboBox* subtreeChooser(const Manifest& checkpoint, const std::string& current, const char* objectName)
{
    constexpr std::size_t mostTensors = 5000;
    constexpr qsizetype mostSuggestions = 60;
    QStringList suggestions = {QString()};
    for (const TensorId id : IdRange<TensorId>(std::min(checkpoint.tensorIds().size(), mostTensors))) {
        const QStringList steps = displayName(checkpoint.flatNameOf(checkpoint.tensor(id).mainName)).split(u'.');
        for (qsizetype depth = 1; depth <= 2 && depth < steps.size() && suggestions.size() < mostSuggestions; ++depth) {
            if (const QString name = steps.first(depth).join(u'.'); !suggestions.contains(name))
                suggestions.append(name);
        }
    }
    auto* chooser = new QComboBox;
    chooser->setObjectName(objectName);
    chooser->setEditable(true);
    chooser->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    chooser->addItems(suggestions);
    chooser->setEditText(toQString(current));
    chooser->lineEdit()->setPlaceholderText(PairingDialog::tr("The whole file"));
    return chooser;
}

QPlainTextEdit* linesEditor(const QStringList& lines, const QString& example, const char* objectName)
{
    auto* editor = new QPlainTextEdit(lines.join(u'\n'));
    editor->setObjectName(objectName);
    editor->setFont(codeFont());
    editor->setPlaceholderText(example);
    editor->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    editor->setTabChangesFocus(true);
    editor->setFixedHeight(4 * editor->fontMetrics().lineSpacing() + spacing::wide);
    return editor;
}

double toleranceIn(const QLineEdit& editor)
{
    bool isNumber = true;
    const double number = editor.text().trimmed().isEmpty() ? 0 : editor.text().toDouble(&isNumber);
    if (!isNumber || !std::isfinite(number) || number < 0)
        throw Error(ErrorKind::Refused,
                    PairingDialog::tr("A tolerance is a number that is not negative, such as 1e-6.").toStdString());
    return number;
}

} // namespace

PairingDialog::PairingDialog(const Manifest& a, const Manifest& b, const ComparisonOptions& options, QWidget* parent)
    : QDialog(parent),
      m_subtreeA(subtreeChooser(a, options.pairing.subtreeA, "subtreeA")),
      m_subtreeB(subtreeChooser(b, options.pairing.subtreeB, "subtreeB")),
      m_absolute(new QLineEdit(exactNumberText(options.tolerance.absolute))),
      m_relative(new QLineEdit(exactNumberText(options.tolerance.relative))),
      m_problem(quietLabel())
{
    setWindowTitle(tr("Pairing and tolerance"));
    QStringList renames;
    for (const RenameRule& rule : options.pairing.renames)
        renames.append(toQString(rule.from + "=" + rule.to));
    QStringList transposed;
    for (const std::string& name : options.pairing.transposed)
        transposed.append(toQString(name));
    m_renames = linesEditor(renames, QStringLiteral("gamma$=weight"), "renames");
    m_transposed = linesEditor(transposed, QStringLiteral("*.c_attn.weight"), "transposed");
    m_absolute->setObjectName("atol");
    m_problem->setObjectName("problem");

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Ok)->setText(tr("Compare"));
    connect(buttons, &QDialogButtonBox::accepted, this, &PairingDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    auto* form = new QFormLayout(this);
    form->setContentsMargins(spacing::page, spacing::page, spacing::page, spacing::page);
    form->setHorizontalSpacing(spacing::wide);
    form->addRow(tr("Compare &A from"), m_subtreeA);
    form->addRow(tr("Compare &B from"), m_subtreeB);
    form->addRow(tr("&Rename in A"), m_renames);
    form->addRow({},
                 quietLabel(tr("One FROM=TO on each line.\n^ ties FROM to the start of a name, and $ to its end.")));
    form->addRow(tr("&Transpose in B"), m_transposed);
    form->addRow({}, quietLabel(tr("One name on each line. * stands for any text.")));
    form->addRow(tr("Ab&solute tolerance"), m_absolute);
    form->addRow(tr("Re&lative tolerance"), m_relative);
    form->addRow({}, quietLabel(tr("An element has changed if |B − A| > absolute + relative × |A|.\n"
                                   "Integers compare exactly.")));
    form->addRow(m_problem);
    form->addRow(buttons);
}

ComparisonOptions PairingDialog::options() const
{
    ComparisonOptions options = {.pairing = {.subtreeA = m_subtreeA->currentText().trimmed().toStdString(),
                                             .subtreeB = m_subtreeB->currentText().trimmed().toStdString(),
                                             .transposed = filledLinesOf(m_transposed->toPlainText())},
                                 .tolerance = {toleranceIn(*m_absolute), toleranceIn(*m_relative)}};
    for (const std::string& line : filledLinesOf(m_renames->toPlainText()))
        options.pairing.renames.push_back(RenameRule::parse(line));
    return options;
}

void PairingDialog::accept()
{
    try {
        emit chosen(options());
        QDialog::accept();
    } catch (const Error& error) {
        QPalette colors;
        colors.setColor(QPalette::PlaceholderText, toneColor(Tone::Bad, palette()));
        m_problem->setPalette(colors);
        m_problem->setText(toQString(error.what()));
    }
}

} // namespace ckpt
