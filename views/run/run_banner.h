#pragma once

#include "model/items/run/watched_folder.h"
#include "views/parts/banner.h"

class QPlainTextEdit;

namespace ckpt {

/// How a run is going, in a sentence. Under a bad save it shows the lines to run in the live process.
class RunBanner : public QWidget {
    Q_OBJECT

public:
    /// Each gets a button while it is enabled and a save is bad.
    struct Remedies {
        QAction* copyLines;
        QAction* openFirstNan;
        QAction* openLastHealthy;
    };

    RunBanner(const WatchedFolder& folder, Remedies remedies, QWidget* parent = nullptr);

    void refresh();

    const Banner& verdict() const { return *m_verdict; }

private:
    void showProgress();
    void showLines(const QString& lines);

    const WatchedFolder& m_folder;
    Remedies m_remedies;
    Banner* m_verdict;
    Banner* m_listingError;
    QWidget* m_linesPanel;
    QPlainTextEdit* m_lines;
};

/// The code to run in the training process after a pointer-only save. Empty after any other.
QString linesToRun(const watch::Run& run);

} // namespace ckpt
