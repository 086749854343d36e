#pragma once

#include "model/items/findings/byte_map_model.h"

#include <QWidget>

namespace ckpt {

/// A strip that stands for the bytes of a file, with its tensors as bands and its damage marked.
/// A click chooses a band; so do Left, Right, Home and End.
class ByteMapView : public QWidget {
    Q_OBJECT

public:
    /// `model` must outlive the view, which keeps it active while it is shown.
    explicit ByteMapView(ByteMapModel& model, QWidget* parent = nullptr);

    const ByteMap* map() const { return m_model.map(); }

    void setSelected(std::optional<TensorId> tensor);

    QSize sizeHint() const override;

signals:
    void placeChosen(ckpt::NodeId node);

protected:
    bool event(QEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRect strip() const;
    QRect areaOf(ByteMap::Stretch stretch) const;
    ByteMap::Stretch stretchAt(int x) const;
    const ByteMap::Band* selectedBand() const;
    void choose(const ByteMap::Band& band);
    QStringList describe(const ByteMap::Band* band, ByteMap::Stretch around) const;
    QString caption() const;
    void paintLegend(QPainter& painter) const;

    ByteMapModel& m_model;
    std::optional<TensorId> m_selected;
    std::size_t m_chosenBand = 0; ///< A sparse tensor has several.
};

} // namespace ckpt
