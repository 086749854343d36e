#include "model/core/limits.h"

#include "model/core/text.h"
#include "model/io/error.h"

namespace ckpt {

void Limit::enforce(std::uint64_t amount) const
{
    if (amount > most)
        throw Error(ErrorKind::OverLimit,
                    "The file goes past the limit of " + groupDigits(most) + " " + std::string(name) + ".");
}

} // namespace ckpt
