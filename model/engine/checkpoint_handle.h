#pragma once

#include "model/engine/engine.h"

namespace ckpt {

/// Keeps a checkpoint open in an engine until the last copy is gone. Like the engine, it is for one thread.
class CheckpointHandle {
public:
    CheckpointHandle() = default;

    /// `engine` must outlive every copy.
    CheckpointHandle(Engine& engine, OpenedCheckpoint opened);

    explicit operator bool() const { return m_state != nullptr; }
    bool operator==(const CheckpointHandle&) const = default;

    // These are not for an empty handle.
    Engine& engine() const;
    CheckpointId id() const;
    const SharedManifest& manifest() const;

private:
    struct State;

    std::shared_ptr<const State> m_state;
};

} // namespace ckpt
