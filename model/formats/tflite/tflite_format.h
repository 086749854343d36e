#pragma once

#include "model/formats/contract/format.h"

/// TensorFlow Lite, or LiteRT: a FlatBuffer of graphs, whose constant tensors name the buffers that hold their values.
namespace ckpt::tflite {

const Format& format();

} // namespace ckpt::tflite
