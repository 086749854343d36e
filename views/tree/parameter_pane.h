#pragma once

#include "views/tree/parameter_view.h"

class QBoxLayout;
class QLabel;
class QLineEdit;
class QStackedLayout;

namespace ckpt {

class StatePanel;

/// The parameter tree under its totals and its filter.
class ParameterPane : public QWidget {
    Q_OBJECT

public:
    explicit ParameterPane(ParameterModel& model, QWidget* parent = nullptr);

    ParameterView& view() const { return *m_view; }

    void focusFilter();

    /// A button beside the filter.
    void addButton(QAction& action);

    /// Selects the row of a node, clearing a filter that hides it.
    void reveal(NodeId node);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void describe();

    ParameterModel& m_model;
    QBoxLayout* m_tools;
    QLabel* m_totals;
    QLineEdit* m_filter;
    ParameterView* m_view;
    StatePanel* m_noMatch;
    QStackedLayout* m_stack;
};

} // namespace ckpt
