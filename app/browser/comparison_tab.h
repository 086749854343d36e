#pragma once

#include "model/core/checkpoint.h"
#include "model/document/job.h"

#include <QStackedWidget>

namespace ckpt {

class StatePanel;

/// Opens two checkpoints and shows their comparison. It has snapshots of its own, so it outlives their tabs.
class ComparisonTab : public QStackedWidget {
    Q_OBJECT

public:
    ComparisonTab(const std::string& a, const std::string& b, QWidget* parent = nullptr);

private:
    void compare(const SharedCheckpoint& a, const SharedCheckpoint& b);

    StatePanel* m_state;
    Job m_opening;
};

} // namespace ckpt
