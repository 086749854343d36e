#pragma once

#include "model/analysis/inspect/plane.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QGridLayout;
class QLabel;
class QSlider;

namespace ckpt {

/// Chooses the two axes to show, and the place along each other one. It has nothing to offer below rank 2.
class SliceControls : public QWidget {
    Q_OBJECT

public:
    explicit SliceControls(QWidget* parent = nullptr);

    /// Starts on the usual plane of that shape, without a signal. A convolution kernel starts as tiles.
    void setShape(const Shape& shape, const Conventions& conventions);
    bool hasChoices() const { return m_plane.shape.size() >= 2; }

    /// Only a heat map can show tiles. While they are not allowed, their axes get sliders.
    void allowTiles(bool isAllowed);

    const Plane& plane() const { return m_plane; }
    Plane planeWithTiles() const;

    /// Goes to the slice that holds an element.
    void moveTo(const Shape& element);

signals:
    void changed();

private:
    struct Slider {
        QLabel* name;
        QSlider* slider;
        QLabel* place;
    };

    void chooseAxis(std::vector<std::size_t>& mine, std::vector<std::size_t>& other, int axis);
    void addSlider();
    void refresh();

    Plane m_plane;
    std::uint64_t m_firstIndex = 0;
    bool m_allowsTiles = true;
    QComboBox* m_rows;
    QComboBox* m_columns;
    QCheckBox* m_tiles;
    QGridLayout* m_grid;
    std::vector<Slider> m_sliders; ///< One for each axis.
};

} // namespace ckpt
