#pragma once

#include "model/io/error.h"

namespace ckpt::pickle {

/// `fault` completes the sentence "The pickle is damaged at its byte N: ...".
inline void require(bool holds, const char* fault)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, fault);
}

} // namespace ckpt::pickle
