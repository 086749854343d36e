#pragma once

#include "model/items/file/open_file.h"
#include "views/parts/banner.h"

namespace ckpt {

class Actions;

/// A file's verdict in one plain sentence, beside the actions that answer it.
class VerdictBanner : public Banner {
    Q_OBJECT

public:
    VerdictBanner(const OpenFile& file, const Actions& actions, QWidget* parent = nullptr);

signals:
    void changed();

private:
    void refresh();
    QList<QAction*> remedies() const;

    const Document& m_document;
    const Actions& m_actions;
};

/// The first finding behind the verdict that has lines to copy, or null.
const Finding* findingWithSnippet(const Diagnosis& diagnosis);

/// The first entry that counts against a checkpoint that is suspect or has NaN.
std::optional<NodeId> placeOfEvidence(const Checkpoint& checkpoint, const Diagnosis& diagnosis);

/// The first tensor in the file whose NaN or Inf counts against it.
std::optional<TensorId> firstNonFinite(const Diagnosis& diagnosis);

} // namespace ckpt
