#include "model/watch/movement.h"

#include "model/analysis/compare/difference_task.h"
#include "model/io/error.h"
#include "model/watch/folder_poller.h"
#include "model/watch/judge.h"

#include <cmath>
#include <unordered_map>

namespace ckpt::watch {
namespace {

/// The tensors that had values when the save was judged, by name.
std::unordered_map<std::string_view, TensorReader> readersOf(const Save& save, const std::stop_token& stop)
{
    const SharedCheckpoint checkpoint = openCandidate(save.candidate, stop);
    const std::vector<TensorId> tensors = followedTensors(*checkpoint);
    std::unordered_map<std::string_view, TensorReader> readers;
    for (std::size_t i = 0; tensors.size() == save.figures.size() && i < tensors.size(); ++i) {
        if (save.figures[i].count > 0 && checkpoint->tensor(tensors[i]).status == TensorStatus::Ok)
            readers.try_emplace((*save.names)[i], *checkpoint, tensors[i]);
    }
    return readers;
}

} // namespace

Movement measureMovement(const Save& earlier, const Save& later, const Execution& execution)
{
    Movement unknown = {earlier.id, std::vector<double>(later.figures.size(), NAN)};
    try {
        Movement movement = unknown;
        const auto before = readersOf(earlier, execution.stop);
        const auto after = readersOf(later, execution.stop);
        for (std::size_t i = 0; i < later.names->size(); ++i) {
            const auto a = before.find((*later.names)[i]);
            const auto b = after.find((*later.names)[i]);
            if (a != before.end() && b != after.end() && a->second.shape() == b->second.shape())
                movement.distances[i] = compareTensors(a->second, b->second, {}, execution).l2();
        }
        if (isUnchanged(earlier.candidate) && isUnchanged(later.candidate))
            return movement;
    } catch (const Error&) {
        throwIfCancelled(execution.stop); // Anything else means that a file went or changed meanwhile.
    }
    return unknown;
}

} // namespace ckpt::watch
