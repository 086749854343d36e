#include "model/items/values/health_model.h"

#include "model/items/common/display_text.h"

namespace ckpt {

void HealthModel::setTensor(std::optional<ShownTensor> tensor)
{
    m_fetchingHealth.cancel();
    m_fetchingSpectrum.cancel();
    m_tensor = std::move(tensor);
    m_healthFacts.clear();
    m_spectrumFacts.clear();
    m_singularValues.clear();
    emit changed();
}

void HealthModel::show(Facts& facts, const HealthLines& lines)
{
    facts.clear();
    for (const auto& [label, text] : lines)
        facts.append({toQString(label), toQString(text)});
    emit changed();
}

void HealthModel::fetchHealth()
{
    if (!m_tensor || !m_healthFacts.isEmpty())
        return;
    const auto say = [this](const QString& text) {
        show(m_healthFacts, {{tr("Health").toStdString(), text.toStdString()}});
    };
    const auto received = [this, say](const Health& health) {
        show(m_healthFacts, linesOf(health, m_tensor->conventions.firstIndex));
        if (m_healthFacts.isEmpty())
            say(tr("It has no rows and columns, and no narrower type to be cast to."));
    };
    say(tr("Reading…"));
    m_fetchingHealth = m_tensor->engine->health(
        m_tensor->values, {received, [say](const Failure& failure) { say(toQString(failure.message)); }});
}

void HealthModel::fetchSpectrum()
{
    if (!canFetchSpectrum())
        return;
    const auto say = [this](const std::string& text) {
        show(m_spectrumFacts, {{tr("Singular values").toStdString(), text}});
    };
    const auto received = [this](const Spectrum& spectrum) {
        m_singularValues = spectrum.values;
        show(m_spectrumFacts, linesOf(spectrum));
    };
    say(tr("Computing…").toStdString());
    m_fetchingSpectrum = m_tensor->engine->spectrum(
        m_tensor->values, {received, [say](const Failure& failure) { say(failure.message); }});
}

} // namespace ckpt
