#pragma once

#include "model/codecs/pickle/reader.h"
#include "model/codecs/pickle/splice.h"

#include <functional>

namespace ckpt::pickle {

/// Gives what to write in place of a persistent id's content. It is called in the order in which they will load.
using PersistentIds = std::function<Object&(Object& persistentId)>;

/// Python memoizes an object before it is filled, so that it can hold itself. TorchScript's loader has no object until
/// it has its state.
enum class Memoizing : std::uint8_t { WhenMade, WhenFilled };

/// Appends a pickle that makes the same objects in the same order. Long literals are not read.
///
/// The protocol is kept, or raised to 2. There are no frames, and a graph that needs no later opcode gets only those
/// that PyTorch's `weights_only` loader knows. What is unfinished becomes None.
void write(Splice& out, const Pickle& pickle, const PersistentIds& persistentIds = {},
           Memoizing memoizing = Memoizing::WhenMade);

/// The same for pickles in a row. Those that shared a memo still do, so what they have in common stays one object.
void writeAll(Splice& out, const std::deque<Pickle>& pickles);

} // namespace ckpt::pickle
