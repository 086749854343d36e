#pragma once

#include <memory>

namespace ckpt {

/// Something that the operating system holds open for us: a file, a connection or shared memory. Each platform defines
/// it, and it closes with its last owner.
class Handle;

using SharedHandle = std::shared_ptr<const Handle>;

} // namespace ckpt
