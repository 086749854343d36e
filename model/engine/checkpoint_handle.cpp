#include "model/engine/checkpoint_handle.h"

namespace ckpt {

struct CheckpointHandle::State {
    State(Engine& owner, OpenedCheckpoint checkpoint) : engine(owner), opened(std::move(checkpoint)) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;

    ~State()
    {
        // Freeing 100,000 tensors would stall the window. With our reference gone, the engine frees them in a job.
        opened.manifest.reset();
        engine.close(opened.id);
    }

    Engine& engine;
    OpenedCheckpoint opened;
};

CheckpointHandle::CheckpointHandle(Engine& engine, OpenedCheckpoint opened)
    : m_state(std::make_shared<const State>(engine, std::move(opened)))
{
}

Engine& CheckpointHandle::engine() const
{
    return m_state->engine;
}

CheckpointId CheckpointHandle::id() const
{
    return m_state->opened.id;
}

const SharedManifest& CheckpointHandle::manifest() const
{
    return m_state->opened.manifest;
}

} // namespace ckpt
