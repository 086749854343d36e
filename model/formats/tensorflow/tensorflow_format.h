#pragma once

#include "model/formats/contract/format.h"

namespace ckpt::tensorflow {

/// The index of a bundle with its data files, or the one file of a version 1 checkpoint.
const Format& checkpointFormat();

/// The constants of a GraphDef, or of the graphs in a saved_model.pb.
const Format& graphFormat();

} // namespace ckpt::tensorflow
