#pragma once

#include "model/formats/hdf5/catalog.h"

namespace ckpt::hdf5 {

/// Groups, datasets and attributes as h5py shows them. Says whether Keras wrote them.
bool addPlainTree(Catalog& catalog);

/// The Julia values that the objects of a JLD file stand for.
void addJldTree(Catalog& catalog);

} // namespace ckpt::hdf5
