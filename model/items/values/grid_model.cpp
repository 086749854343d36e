#include "model/items/values/grid_model.h"

#include "model/items/common/display_text.h"

#include <utility>

namespace ckpt {

void GridModel::setTensor(ShownTensor tensor, Plane plane)
{
    clear();
    m_tensor = std::move(tensor);
    m_plane = std::move(plane);
}

void GridModel::clear()
{
    m_fetching.cancel();
    m_tensor.reset();
    m_rulings.reset();
}

void GridModel::fetch(const Ruling& rows, const Ruling& columns)
{
    const std::pair rulings(rows, columns);
    if (std::exchange(m_rulings, rulings) == rulings)
        return;
    m_fetching =
        m_tensor->engine->grid({m_tensor->values, m_plane, rows, columns},
                               {[this](Grid grid) { emit fetched(std::make_shared<const Grid>(std::move(grid))); },
                                [this](const Failure& failure) { emit failed(toQString(failure.message)); }});
}

} // namespace ckpt
