#pragma once

#include "model/analysis/roles/roles.h"
#include "model/watch/types/candidate.h"

namespace ckpt::watch {

struct Judgement;

/// One version of one checkpoint. A name that is overwritten has a new id each time.
enum class SaveId : std::uint64_t {};

/// The tensors that a timeline follows. Integers are left out: counters, indices and masks say nothing of training.
std::vector<TensorId> followedTensors(const Manifest& manifest);

/// The paths of a save's followed tensors. Saves with the same paths share one list.
using TensorNames = std::shared_ptr<const std::vector<std::string>>;

struct TensorFigures {
    std::uint64_t count = 0; ///< Of finite values. 0 where none could be read.
    double mean = 0;
    double deviation = 0;
    double norm = 0;
    bool isNonFinite = false; ///< It holds a NaN or an Inf that nothing excuses.
    bool isDoubted = false;   ///< It is one of those that make the save bad.
    bool isMatrix = false;
    bool isTrainingState = false;
    Role role = Role::Other;
    TensorId tensor{};

    bool operator==(const TensorFigures&) const = default;
};

/// How far each tensor has moved since an earlier save.
struct Movement {
    SaveId since{};
    std::vector<double> distances{}; ///< L2, in the order of the names. NaN where it could not be measured.
};

/// Whether a training job should stop for this verdict. It should not for a file that we cannot judge.
bool isBadSave(Verdict verdict);

/// All that is kept of a checkpoint. It holds no values and no open file.
struct Save {
    enum class State : std::uint8_t { Waiting, BeingWritten, Judged };

    SaveId id{};
    Candidate candidate{};
    State state = State::Waiting;
    bool isNew = false;  ///< It was written while we watched.
    bool isGone = false; ///< Deleted or overwritten, and kept for the timeline.

    Verdict verdict = Verdict::Unchecked;
    std::optional<std::uint64_t> step{}; ///< Of a folder that records it.
    std::vector<LoggedLoss> losses{};    ///< Its log, thinned to what a chart can show.
    std::string headline{};
    std::string remedy{};
    std::string snippet{}; ///< For a bad save, what to run in the live process.

    TensorNames names{};
    std::vector<TensorFigures> figures{};
    std::optional<Movement> movement{};

    /// Whether all values are there, and nothing casts doubt on them. A device tag does no harm to a donor.
    bool isHealthy() const { return state == State::Judged && verdict <= Verdict::DeviceTagged; }
    bool isBad() const { return state == State::Judged && isBadSave(verdict); }
    bool hasValues() const;

    /// Keeps the verdict and each followed tensor's figures.
    void record(const Judgement& judgement);
};

using SharedSave = std::shared_ptr<const Save>;

} // namespace ckpt::watch
