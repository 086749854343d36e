#pragma once

#include "model/items/common/tone.h"
#include "model/items/file/document.h"

#include <QAbstractListModel>

namespace ckpt {

/// The findings of an open file, the worst first. It resets when they change.
class FindingsModel : public QAbstractListModel {
    Q_OBJECT

public:
    enum : int { ToneRole = Qt::UserRole };

    /// All the findings that have one code and severity.
    struct Kind {
        Tone tone;
        QString text; ///< "54 pointer-only"
        int firstRow;
    };

    /// `document` must outlive the model.
    explicit FindingsModel(const Document& document, QObject* parent = nullptr);

    const SharedManifest& checkpoint() const { return m_checkpoint; }
    const Finding& findingAt(int row) const { return m_findings[row]; }

    /// Of the errors and warnings.
    std::vector<Kind> kinds() const;

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;

private:
    void update();

    const Document& m_document;
    SharedManifest m_checkpoint;
    std::vector<Finding> m_findings;
};

} // namespace ckpt
