#pragma once

#include "model/codecs/tar/archive.h"
#include "model/io/byte_sink.h"

#include <functional>

namespace ckpt::tar {

/// Copies a whole archive, with other content for one member. That is written to a sink which starts at 0.
void copyWithNewMember(const ByteSource& file, const Archive::Member& member,
                       const std::function<void(ByteSink&)>& writeContent, ByteSink& sink);

} // namespace ckpt::tar
