#pragma once

#include "model/items/findings/findings_model.h"

#include <QWidget>

class QLabel;
class QProgressBar;
class QToolButton;

namespace ckpt {

/// The foot of a file's page: the kinds of finding, and how far the scan has come.
class StatusStrip : public QWidget {
    Q_OBJECT

public:
    StatusStrip(const Document& document, const FindingsModel& findings, QWidget* parent = nullptr);

    void setFindingsShown(bool areShown);

signals:
    void findingsToggled();
    void findingChosen(int row);
    void cancelRequested();
    void resumeRequested();

private:
    void showKinds();
    void showScan();

    const Document& m_document;
    const FindingsModel& m_findings;
    QToolButton* m_toggle;
    QList<QToolButton*> m_kinds;
    QLabel* m_scan;
    QProgressBar* m_progress;
    QToolButton* m_cancel;
    QToolButton* m_resume;
};

} // namespace ckpt
