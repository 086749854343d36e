#pragma once

#include "model/items/values/node_facts.h"

#include <QScrollArea>

namespace ckpt {

/// Facts as two columns of text, which scroll.
class FactList : public QScrollArea {
    Q_OBJECT

public:
    explicit FactList(QWidget* parent = nullptr);

    void setFacts(const Facts& facts);
};

/// A few figures in rows, each under its label.
class FigureStrip : public QWidget {
    Q_OBJECT

public:
    explicit FigureStrip(int columns, QWidget* parent = nullptr);

    void setFigures(Facts figures);
    const Facts& figures() const { return m_figures; }

    QSize sizeHint() const override;

private:
    void paintEvent(QPaintEvent* event) override;

    int m_columns;
    Facts m_figures;
};

} // namespace ckpt
