#pragma once

#include "model/items/tree/tree_facts.h"

#include <QStringList>

#include <functional>

namespace ckpt {

/// What the user typed to narrow the tree. A row must meet every word, of which there are three sorts:
///
/// - a condition on a figure, such as `size>1M`, `size<=10MB` or `max>100`;
/// - a glob for the end of its path, such as `layers.1?.*.bias`;
/// - a part of its path, or its dtype, device or status, or `nan` or `inf`.
///
/// Case is ignored, and a slash is a dot. Optimizer state also goes by its parameter's path.
class RowFilter {
public:
    /// `facts` must outlive the filter.
    RowFilter(const TreeFacts& facts, const QString& text);

    bool isEmpty() const { return m_tests.empty(); }
    bool accepts(RowId id) const;

private:
    struct Candidate {
        QStringList paths;
        std::optional<TensorId> tensor;
    };

    using Test = std::function<bool(const Candidate&)>;

    Test conditionIn(const QString& word) const;
    Test testFor(const QString& word) const;
    bool describes(const QString& word, TensorId id) const;

    const TreeFacts& m_facts;
    std::vector<Test> m_tests;
};

} // namespace ckpt
