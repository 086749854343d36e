#include "model/io/error.h"

#include "model/io/native.h"

namespace ckpt {

void throwSystemError(const std::string& attempt)
{
    const std::string cause = native::lastError();
    throw Error(ErrorKind::System, attempt + ": " + cause + ".");
}

void throwIfCancelled(const std::stop_token& stop)
{
    if (stop.stop_requested())
        throw Error(ErrorKind::Cancelled, "Cancelled.");
}

} // namespace ckpt
