#pragma once

#include "model/items/values/health_model.h"

#include <QWidget>

class QPushButton;

namespace ckpt {

class FactList;
class SeriesPlot;

/// A tensor's dead and outlying channels, what a cast would lose, and on request its singular values.
/// It reads nothing until it is shown.
class HealthPage : public QWidget {
    Q_OBJECT

public:
    explicit HealthPage(QWidget* parent = nullptr);

    void setTensor(std::optional<ShownTensor> tensor);

private:
    void showEvent(QShowEvent* event) override;
    void refresh();

    HealthModel* m_model;
    FactList* m_facts;
    QPushButton* m_compute;
    SeriesPlot* m_spectrum;
};

} // namespace ckpt
