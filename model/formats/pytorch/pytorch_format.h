#pragma once

#include "model/formats/contract/format.h"
#include "model/formats/python/tree.h"

/// What `torch.save` writes: a pickle and its storages, in a zip archive or, before PyTorch 1.6, one after the other.
namespace ckpt::pytorch {

const Format& format();

/// `Format::rewrite` for any format that is built on pickle, once it has read its source again.
WritePlan rewrite(const Extract& extract, python::Context& context, const python::Libraries& libraries,
                  const python::Origins& origins);

} // namespace ckpt::pytorch
