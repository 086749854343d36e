#include "model/formats/contract/format.h"

#include <algorithm>

namespace ckpt {

Input::Input(SharedBytes source, std::string sourcePath)
    : bytes(std::move(source)),
      path(std::move(sourcePath)),
      m_head(bytes->read({0, std::min(bytes->size(), 4 * kibibyte)}))
{
}

} // namespace ckpt
