#include "model/core/limits.h"

#include "model/core/text.h"
#include "model/io/checked.h"
#include "model/io/error.h"

namespace ckpt {

void Limit::enforce(std::uint64_t amount) const
{
    if (amount > most)
        throw Error(ErrorKind::OverLimit,
                    "The file goes past the limit of " + groupDigits(most) + " " + std::string(name) + ".");
}

void Budget::spend(std::uint64_t amount)
{
    m_spent = checkedAdd(m_spent, amount);
    m_limit.enforce(m_spent);
}

} // namespace ckpt
