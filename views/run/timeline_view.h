#pragma once

#include "model/items/run/watched_folder.h"

#include <QWidget>

#include <array>

class QComboBox;
class QLabel;
class QStringListModel;

namespace ckpt {

class SeriesPlot;

/// The norm, the deviation and the change of a layer across a run, with where NaN came and what never moved.
class TimelineView : public QWidget {
    Q_OBJECT

public:
    explicit TimelineView(WatchedFolder& folder, QWidget* parent = nullptr);

    /// Highlights the last of them, and flags both of a pair.
    void setSelected(const std::vector<watch::SharedSave>& saves);

    void focusLayers();

signals:
    /// By the arrow keys, or with Ctrl or Shift held, in which case it is `another`.
    void pointChosen(const ckpt::watch::SharedSave& save, bool another);

    /// By a plain click, or Enter.
    void pointActivated(const ckpt::watch::SharedSave& save);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    enum class Gesture : std::uint8_t { Step, Click, ClickAnother };

    QLayout* makeChoices();
    void addPlot(SeriesPlot* plot, const QString& title);
    void refresh();
    void showChoices();
    void showCharts();
    void showRemarks();
    void showReadout(int point);
    void choose(int point);

    WatchedFolder& m_folder;
    QComboBox* m_series;
    QComboBox* m_layers;
    QStringListModel* m_layerNames;
    std::vector<std::string> m_layerPaths;
    std::array<SeriesPlot*, 3> m_plots;
    QLabel* m_readout;
    QLabel* m_firstNan;
    QLabel* m_neverMoved;
    std::vector<watch::SaveId> m_selected;
    Gesture m_gesture = Gesture::Step;
};

} // namespace ckpt
