#pragma once

#include "model/items/file/document.h"

namespace ckpt {

/// Finds the save before a document's by the names beside it, once a finding asks for tensors to be replaced.
class EarlierSave : public QObject {
    Q_OBJECT

public:
    /// `document` must outlive this.
    explicit EarlierSave(const Document& document, QObject* parent = nullptr);

    /// Empty unless one was found. It has not been opened, so it may be damaged too.
    const std::string& path() const { return m_path; }

signals:
    void found();

private:
    void lookFor(const std::string& save, const std::string& fileWithin);
    void look();

    const Document& m_document;
    std::string m_path;
    Job m_listing;
};

} // namespace ckpt
