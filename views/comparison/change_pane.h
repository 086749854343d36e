#pragma once

#include "model/items/comparison/comparison_model.h"

#include <QWidget>

class QLineEdit;
class QMenu;
class QPushButton;
class QStackedLayout;
class QTreeView;

namespace ckpt {

/// The merged tree, under its filters. It keeps its selection through filtering, sorting and comparing again.
class ChangePane : public QWidget {
    Q_OBJECT

public:
    explicit ChangePane(QWidget* parent = nullptr);

    void setTree(SharedMergedTree tree);

    /// The tree that `currentRow` belongs to. Null at first.
    const SharedMergedTree& tree() const { return m_tree; }
    MergedTree::RowNumber currentRow() const { return m_current; }

    /// Drops any filter that hides the row.
    void selectRow(MergedTree::RowNumber row);

signals:
    void treeChanged();
    void currentRowChanged();

private:
    void setUpView();
    void makeActions();
    void layOut();
    void focusFilter();
    void checkKinds(bool differences);
    void applyFilter();
    void restore();
    void adopt(const SharedMergedTree& tree);
    void showCurrent();
    void follow(const QModelIndex& current);
    void step(int direction);

    ComparisonModel* m_model;
    SharedMergedTree m_tree;
    MergedTree::RowNumber m_current = MergedTree::root;

    QTreeView* m_view;
    QLineEdit* m_filter;
    QPushButton* m_kindButton;
    QMenu* m_kindMenu;
    QStackedLayout* m_stack;
    QList<QAction*> m_kinds; ///< In the order of `allChanges`.
    QAction* m_previous = nullptr;
    QAction* m_next = nullptr;
};

} // namespace ckpt
