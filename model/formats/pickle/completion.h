#pragma once

#include "model/formats/contract/format.h"

namespace ckpt::pickle {

/// A pickle is a program, and twins run the same one with other numbers. So this follows both to the cut, and lets the
/// twin's opcodes finish what the source's began.
WritePlan complete(const Twins& twins);

} // namespace ckpt::pickle
