#pragma once

#include <chrono>
#include <cstdint>

namespace ckpt {

/// Whether most reads of late have waited for a disk or a server. Larger reads, and more of them at once, then hide
/// that.
bool readsAreSlow();

void noteRead(std::uint64_t bytes, std::chrono::nanoseconds duration);

} // namespace ckpt
