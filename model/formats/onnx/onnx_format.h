#pragma once

#include "model/formats/contract/format.h"

namespace ckpt::onnx {

const Format& format();

} // namespace ckpt::onnx
