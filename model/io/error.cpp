#include "model/io/error.h"

#include <cerrno>
#include <system_error>

namespace ckpt {

void throwSystemError(const std::string& attempt)
{
    const std::string cause = std::generic_category().message(errno);
    throw Error(ErrorKind::System, attempt + ": " + cause + ".");
}

void throwIfCancelled(const std::stop_token& stop)
{
    if (stop.stop_requested())
        throw Error(ErrorKind::Cancelled, "Cancelled.");
}

} // namespace ckpt
