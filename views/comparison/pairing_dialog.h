#pragma once

#include "model/analysis/compare/comparison.h"

#include <QDialog>

class QComboBox;
class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace ckpt {

/// Edits how names are paired, and what counts as a change.
class PairingDialog : public QDialog {
    Q_OBJECT

public:
    PairingDialog(const Manifest& a, const Manifest& b, const ComparisonOptions& options, QWidget* parent = nullptr);

    void accept() override;

signals:
    void chosen(const ckpt::ComparisonOptions& options);

private:
    /// Throws `ErrorKind::Refused`, and says what to correct.
    ComparisonOptions options() const;

    QComboBox* m_subtreeA;
    QComboBox* m_subtreeB;
    QPlainTextEdit* m_renames;
    QPlainTextEdit* m_transposed;
    QLineEdit* m_absolute;
    QLineEdit* m_relative;
    QLabel* m_problem;
};

} // namespace ckpt
