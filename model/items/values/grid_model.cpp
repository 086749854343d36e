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
    m_lastRequest.reset();
}

void GridModel::fetch(const BlockAxis& rows, const BlockAxis& columns)
{
    const std::pair request(rows, columns);
    if (std::exchange(m_lastRequest, request) == request)
        return;
    m_fetching =
        m_tensor->engine->grid({m_tensor->values, m_plane, rows, columns},
                               {[this](Grid grid) { emit fetched(std::make_shared<const Grid>(std::move(grid))); },
                                [this](const Failure& failure) { emit failed(toQString(failure.message)); }});
}

} // namespace ckpt
