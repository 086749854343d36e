#pragma once

#include "model/analysis/inspect/grid.h"

#include <QWidget>

class QCheckBox;
class QComboBox;

namespace ckpt {

/// How values become colours.
class HeatMapControls : public QWidget {
    Q_OBJECT

public:
    explicit HeatMapControls(QWidget* parent = nullptr);

    Aggregate aggregate() const;
    bool clipsOutliers() const;

signals:
    void changed();

private:
    QComboBox* m_aggregate;
    QCheckBox* m_clip;
};

} // namespace ckpt
