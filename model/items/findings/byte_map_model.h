#pragma once

#include "model/items/file/document.h"
#include "model/items/findings/byte_map.h"

namespace ckpt {

/// Keeps the byte map of a document up to date, while it is active.
class ByteMapModel : public QObject {
    Q_OBJECT

public:
    /// `document` must outlive the model.
    explicit ByteMapModel(const Document& document, QObject* parent = nullptr);

    void setActive(bool isActive);

    /// Null until it is ready.
    const ByteMap* map() const { return m_map.get(); }

signals:
    void changed();

private:
    void setMap(std::shared_ptr<const ByteMap> map);
    void rebuild();

    const Document& m_document;
    bool m_isActive = false;
    std::shared_ptr<const ByteMap> m_map;
    Job m_building;
};

} // namespace ckpt
