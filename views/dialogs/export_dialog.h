#pragma once

#include "model/items/common/tone.h"
#include "model/items/export/export_jobs.h"
#include "model/items/file/open_file.h"

#include <QDialog>
#include <QTimer>

class QCheckBox;
class QFormLayout;
class QLabel;
class QPlainTextEdit;

namespace ckpt {

class DeviceTargets;
class FileChooser;
class IconLabel;
class TargetChooser;

/// How the export dialog starts out.
struct ExportSetup {
    /// A part of the checkpoint, as in `ExportRequest`, with the path that names it.
    NodeId subtree = rootNode;
    std::string onlyPrefix{};
    std::string partPath{};

    bool fills = false;
    bool dropsLost = false;
    bool weightsOnly = false;
    std::string donor{};
    std::vector<std::string> otherFiles{}; ///< More donors to offer.
};

/// The choices of an export, with a preview of what they lead to. It cannot be accepted while they would be refused.
class ExportDialog : public QDialog {
    Q_OBJECT

public:
    /// `file` must be readable, and outlive the dialog. The dialog closes if the file changes.
    ExportDialog(const OpenFile& file, ExportSetup setup, QWidget* parent = nullptr);

signals:
    void requested(const ckpt::ExportRequest& request);

private:
    void addLostValues(QFormLayout& form);
    void addOptions(QFormLayout& form);
    QLayout* makePreview();
    void choicesChanged();
    void plan();
    void showPreview(Tone tone, const QString& title, const QString& text);

    const Document& m_document;
    ExportSetup m_setup;
    std::string m_prefix;
    ExportPlanner m_planner;
    QTimer m_pause;
    ExportRequest m_planned;

    DeviceTargets* m_devices;
    QCheckBox* m_fill = nullptr;
    FileChooser* m_donor = nullptr;
    QCheckBox* m_drop = nullptr;
    QCheckBox* m_weightsOnly = nullptr;
    QCheckBox* m_stripPrefix = nullptr;
    TargetChooser* m_target = nullptr;
    IconLabel* m_previewIcon;
    QLabel* m_previewTitle;
    QPlainTextEdit* m_preview;
    QPushButton* m_export = nullptr;
};

} // namespace ckpt
