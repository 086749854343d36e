#include "model/io/descriptor.h"

#include <unistd.h>

namespace ckpt {

Descriptor::~Descriptor()
{
    if (m_number >= 0)
        ::close(m_number);
}

} // namespace ckpt
