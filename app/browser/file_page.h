#pragma once

#include "app/browser/export_flow.h"
#include "model/items/file/earlier_save.h"
#include "model/items/file/overview_model.h"
#include "model/items/findings/byte_map_model.h"
#include "views/findings/findings_panel.h"
#include "views/tree/parameter_pane.h"

class QSplitter;
class QStackedWidget;

namespace ckpt {

class Actions;
class BannerStack;
class ByteMapView;
class OverviewPage;
class StatusStrip;
class TensorInspector;
class VerdictBanner;

/// The tab of one open file: its verdict, its tree, its overview or what is selected, and its findings.
class FilePage : public QWidget {
    Q_OBJECT

public:
    FilePage(Engine& engine, std::string path, const Actions& actions, QWidget* parent = nullptr);
    ~FilePage() override;

    Document& document() { return m_document; }
    ParameterModel& parameters() { return m_parameters; }
    ParameterPane& tree() { return *m_tree; }
    ExportFlow& exports() { return *m_exports; }

    VerdictBanner& verdict() { return *m_verdict; }

    /// One more source of news, which covers the verdict while it shows.
    void addBanner(Banner* banner);

    /// What the export dialog offers first, when lost values are to be filled.
    const std::string& suggestedDonor() const;
    void suggestDonor(std::string path);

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
    void makeActions();
    void layOut();
    void connectDocument();
    void connectViews();
    void showState();
    void showSelection();
    void showRows(const std::vector<RowId>& rows);
    void showDamage();

    Document m_document;
    ParameterModel m_parameters;
    OverviewModel m_overviewModel;
    FindingsModel m_findings;
    ByteMapModel m_byteMapModel;
    EarlierSave m_earlierSave;
    std::string m_suggestedDonor;
    bool m_mayOpenByteMap =
        true; ///< It opens by itself on damage, but only once, and not after the user has toggled it.

    VerdictBanner* m_verdict;
    BannerStack* m_banners;
    ExportFlow* m_exports;
    QStackedWidget* m_body;
    StatePanel* m_state;
    QSplitter* m_sides = nullptr;
    ParameterPane* m_tree;
    QStackedWidget* m_details;
    OverviewPage* m_overview;
    TensorInspector* m_inspector;
    FindingsPanel* m_findingsPanel;
    ByteMapView* m_byteMap;
    StatusStrip* m_status;
    QAction* m_showOverview = nullptr;
    QAction* m_showList = nullptr;
    QAction* m_goToPartner = nullptr;
};

} // namespace ckpt
