#pragma once

#include <QDialog>

#include <string>
#include <vector>

namespace ckpt {

/// Asks which two checkpoints to compare.
class CompareDialog : public QDialog {
    Q_OBJECT

public:
    /// Either of `a` and `b` may be empty.
    CompareDialog(const std::vector<std::string>& candidates, const std::string& a, const std::string& b,
                  QWidget* parent = nullptr);

signals:
    void chosen(const std::string& a, const std::string& b);
};

} // namespace ckpt
