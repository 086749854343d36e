#pragma once

#include "model/items/common/tone.h"
#include "model/items/export/export_jobs.h"
#include "model/items/file/document.h"
#include "views/dialogs/export_setup.h"

#include <QDialog>
#include <QTimer>

class QCheckBox;
class QComboBox;
class QFormLayout;
class QPlainTextEdit;

namespace ckpt {

class Banner;
class DeviceTargets;
class FileChooser;
class TargetChooser;

/// The choices of an export, with a preview of what they lead to. It cannot be accepted while they would be refused.
class ExportDialog : public QDialog {
    Q_OBJECT

public:
    /// `document` must be readable, and outlive the dialog. The dialog closes if the file changes.
    ExportDialog(const Document& document, ExportSetup setup, QWidget* parent = nullptr);

signals:
    void requested(const ckpt::ExportRequest& request);

private:
    void addLostValues();
    void addOptions();
    void addDTypes();
    QLayout* makePreview();
    void choicesChanged();
    void plan();
    void showPreview(Tone tone, const QString& title, const QString& text, std::span<const Remedy> remedies = {});
    void applyRemedy(Remedy::Action remedy);

    const Document& m_document;
    ExportSetup m_setup;
    std::string m_prefix;
    ExportPlanner m_planner;
    QTimer m_debounce;
    ExportRequest m_planned;

    DeviceTargets* m_devices;
    QCheckBox* m_fill = nullptr;
    FileChooser* m_donor = nullptr;
    QCheckBox* m_drop = nullptr;
    QCheckBox* m_weightsOnly = nullptr;
    QCheckBox* m_stripPrefix = nullptr;
    QComboBox* m_dtype = nullptr;
    TargetChooser* m_target = nullptr;
    QFormLayout* m_form;
    QLayout* m_lostValues = nullptr;
    RemedyActions* m_remedies;
    Banner* m_previewTitle;
    QPlainTextEdit* m_preview;
    QPushButton* m_export = nullptr;
};

} // namespace ckpt
