#pragma once

#include "model/items/values/shown_tensor.h"

#include <QObject>

namespace ckpt {

/// What the views need in order to draw a pair of tensors.
struct ShownPair {
    struct Side {
        std::optional<ShownTensor> tensor{};
        QString absence{}; ///< Why there is no tensor.
    };

    Side a{};
    Side b{};
    Side bMinusA{};
    Summary summary{}; ///< Of the values of A and B together.
    Difference difference{};
};

/// The selected pair of a comparison.
class PairModel : public QObject {
    Q_OBJECT

public:
    PairModel(CheckpointHandle a, CheckpointHandle b, QObject* parent = nullptr);

    /// Reads both sides once, and then emits `ready`.
    void setPair(const Comparison& comparison, const TensorPair& pair);
    void clear();

    /// Empty until `ready`.
    const std::optional<ShownPair>& pair() const { return m_pair; }

    /// For a pair that has a difference.
    void describeElement(const Shape& element);

signals:
    void ready();
    void failed(const QString& reason);
    void elementDescribed(const QString& text); ///< "[3, 17]   A = 0.5   B = 0.75   B − A = 0.25"

private:
    ShownPair sidesOf(const Comparison& comparison, const TensorPair& pair) const;

    CheckpointHandle m_a;
    CheckpointHandle m_b;
    std::optional<ShownPair> m_pair;
    Job m_summarizing;
    Job m_describing;
};

} // namespace ckpt
