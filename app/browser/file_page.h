#pragma once

#include "app/browser/export_flow.h"
#include "model/items/findings/byte_map_model.h"
#include "views/findings/findings_panel.h"
#include "views/tree/parameter_pane.h"

class QBoxLayout;
class QSplitter;
class QStackedWidget;

namespace ckpt {

class Actions;
class ByteMapView;
class StatusStrip;
class TensorInspector;
class VerdictBanner;

/// The tab of one open file: its verdict, its tree, the selected tensor and its findings.
class FilePage : public QWidget {
    Q_OBJECT

public:
    FilePage(Engine& engine, std::string path, const Actions& actions, QWidget* parent = nullptr);
    ~FilePage() override;

    Document& document() { return m_document; }
    ParameterModel& parameters() { return m_parameters; }
    ParameterPane& tree() { return *m_tree; }
    ExportFlow& exports() { return *m_exports; }

    /// Puts one more line of news under the verdict.
    void addBanner(QWidget* banner);

    /// What the export dialog offers first, when lost values are to be filled.
    const std::string& suggestedDonor() const { return m_suggestedDonor; }
    void suggestDonor(std::string path) { m_suggestedDonor = std::move(path); }

    void reveal(NodeId node);
    void goToFirstNonFinite();

    bool showsTree() const;
    bool showsFindings() const;
    bool showsByteMap() const;
    void setFindingsShown(bool areShown);
    void setByteMapShown(bool isShown);

signals:
    /// Something has changed that decides which actions apply.
    void changed();

private:
    void layOut();
    void connectDocument();
    void connectViews();
    void showState();
    void showSelection();
    void showDamage();

    Document m_document;
    ParameterModel m_parameters;
    FindingsModel m_findings;
    ByteMapModel m_byteMapModel;
    std::string m_suggestedDonor;
    bool m_mayOpenByteMap =
        true; ///< It opens by itself on damage, but only once, and not after the user has toggled it.

    QBoxLayout* m_banners;
    VerdictBanner* m_verdict;
    ExportFlow* m_exports;
    QStackedWidget* m_body;
    StatePanel* m_state;
    QSplitter* m_sides = nullptr;
    ParameterPane* m_tree;
    TensorInspector* m_inspector;
    FindingsPanel* m_findingsPanel;
    ByteMapView* m_byteMap;
    StatusStrip* m_status;
};

} // namespace ckpt
