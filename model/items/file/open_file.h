#pragma once

#include "model/document/document.h"

#include <QObject>

namespace ckpt {

/// A document whose observers are signals, and which keeps an eye on the disk.
class OpenFile : public QObject {
    Q_OBJECT

public:
    explicit OpenFile(std::string path, QObject* parent = nullptr);

    Document& document() { return m_document; }
    const Document& document() const { return m_document; }

    /// Whether there is a snapshot, and the bytes on disk are still its own.
    bool isReadable() const;

signals:
    void opened(); ///< All earlier ids are void.
    void scanned(std::span<const ckpt::TensorId> tensors);
    void diagnosed();
    void progressed();
    void stateChanged();

private:
    Document m_document;
};

} // namespace ckpt
