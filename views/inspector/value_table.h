#pragma once

#include "model/items/values/value_table_model.h"

#include <QWidget>

class QLineEdit;
class QPushButton;
class QTableView;

namespace ckpt {

/// A tensor's exact values, with the means to find one.
class ValueTable : public QWidget {
    Q_OBJECT

public:
    explicit ValueTable(QWidget* parent = nullptr);

    void setTensor(const ShownTensor& tensor, const Plane& plane, bool hasNonFinite);
    void clear();

    /// The element must lie in the plane.
    void select(const Shape& element);
    std::optional<Shape> currentElement() const;

    void findFirstNonFinite();
    void findNextNonFinite();
    void askForIndex();
    void copySelection();

signals:
    /// It may lie in another slice. Whoever chooses the slice should go there, and then call `select`.
    void elementWanted(const ckpt::Shape& element);
    void readOut(const QString& text);

private:
    void keyPressEvent(QKeyEvent* event) override;
    void findNonFiniteFrom(std::uint64_t position);
    void goToTypedIndex();
    void describeCurrent();
    void moveFrameAtEdge();

    ValueTableModel* m_model;
    QTableView* m_table;
    QLineEdit* m_index;
    QPushButton* m_next;
    QPushButton* m_copy;
};

} // namespace ckpt
