#pragma once

#include "model/core/manifest.h"
#include "model/gpu/types/verification.h"
#include "model/reports/common/text_layout.h"

/// What `devices` and `verify` print. docs/gpu.md describes the JSON, which is one object with no line end.
namespace ckpt {

struct DevicesReport {
    const gpu::Machine& machine;

    std::string toJson() const;
    std::string toText(const TextStyle& style) const;
};

struct VerifyReport {
    const Manifest& checkpoint;
    int device;
    const gpu::Verification& verification;

    std::string toJson() const;

    /// A row for each tensor, then the summary. A failure is left for the caller to tell.
    std::string toText(const TextStyle& style) const;
};

} // namespace ckpt
