#include "model/items/findings/byte_map_model.h"

#include "model/items/common/background_jobs.h"

namespace ckpt {

ByteMapModel::ByteMapModel(const Document& document, QObject* parent) : QObject(parent), m_document(document)
{
    connect(&document, &Document::opened, this, [this] { setMap(nullptr); });
    connect(&document, &Document::diagnosed, this, &ByteMapModel::rebuild);
}

void ByteMapModel::setActive(bool isActive)
{
    m_isActive = isActive;
    rebuild();
}

void ByteMapModel::setMap(std::shared_ptr<const ByteMap> map)
{
    m_building.cancel();
    m_map = std::move(map);
    emit changed();
}

void ByteMapModel::rebuild()
{
    if (!m_isActive || !m_document.manifest())
        return;
    m_building = backgroundJobs().start(
        [manifest = m_document.manifest(), findings = m_document.diagnosis().findings](const JobContext& /*job*/) {
            return std::make_shared<const ByteMap>(manifest, findings);
        },
        [this](std::shared_ptr<const ByteMap> map) { setMap(std::move(map)); },
        [this](const Error& /*outOfMemory*/) { setMap(nullptr); });
}

} // namespace ckpt
