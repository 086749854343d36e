#pragma once

#include "model/core/dtype.h"

namespace ckpt::safetensors {

/// `DType::Unknown` for a code that we do not decode.
DType dtypeOfCode(std::string_view code);

/// Empty for a dtype that the format does not have.
std::string_view codeOf(DType dtype);

} // namespace ckpt::safetensors
