#pragma once

#include "model/formats/contract/format.h"

/// A pickle whose arrays lie between its opcodes, and which may be compressed as a whole.
namespace ckpt::joblib {

const Format& format();

} // namespace ckpt::joblib
