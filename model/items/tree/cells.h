#pragma once

#include "model/items/tree/tree_facts.h"

#include <QCoreApplication>
#include <QList>

namespace ckpt {

struct Cell {
    QString text{};
    QString toolTip{}; ///< Plain text.
    std::optional<Tone> badge{};
    bool isQuiet = false;
};

/// Puts what is known about the rows of an outline into words.
class Cells {
    Q_DECLARE_TR_FUNCTIONS(Cells)

public:
    Cells(const TreeFacts& facts, const Diagnosis& diagnosis, bool isFlat = false);

    static Cell heading(TreeColumn column);

    /// "54 tensors · 3.58 M parameters · 13.7 MiB", with the same in exact figures as its tooltip.
    static Cell totals(const Outline& outline);

    static QString titleOf(Section section);

    Cell at(RowId id, TreeColumn column) const;

    /// Where the thing that a row names has its main name, if that is elsewhere.
    std::optional<NodeId> originalOf(RowId id) const;

    /// The heights of a tensor's small histogram.
    QList<float> bars(TensorId id) const;

private:
    Cell name(RowId id) const;
    Cell tally(RowId id) const;
    Cell description(RowId id) const;
    Cell status(TensorId id) const;
    Cell ofTensor(TensorId id, TreeColumn column) const;
    Cell statistic(TensorId id, TreeColumn column) const;

    TreeFacts m_facts;
    const Manifest& m_checkpoint;
    const Diagnosis& m_diagnosis;
    bool m_isFlat;
};

} // namespace ckpt
