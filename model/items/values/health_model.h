#pragma once

#include "model/items/values/node_facts.h"
#include "model/items/values/shown_tensor.h"

#include <QObject>

namespace ckpt {

/// Asks for a tensor's health and its singular values, each only when it is wanted.
class HealthModel : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    void setTensor(std::optional<ShownTensor> tensor);

    /// Each asks once for a tensor.
    void fetchHealth();
    void fetchSpectrum();
    bool canFetchSpectrum() const { return m_tensor && isMatrix(m_tensor->shape) && m_spectrumFacts.isEmpty(); }

    Facts facts() const { return m_spectrumFacts + m_healthFacts; }
    const std::vector<double>& singularValues() const { return m_singularValues; }

signals:
    void changed();

private:
    void show(Facts& facts, const HealthLines& lines);

    std::optional<ShownTensor> m_tensor;
    Facts m_healthFacts;
    Facts m_spectrumFacts;
    std::vector<double> m_singularValues;
    Job m_fetchingHealth;
    Job m_fetchingSpectrum;
};

} // namespace ckpt
