#pragma once

#include "model/watch/types/run.h"

namespace ckpt::watch {

/// One save's figures, over the finite values of some tensors. Each is NaN where it is not known.
struct TimelinePoint {
    SharedSave save;
    double norm;
    double deviation;
    double change; ///< The L2 distance from the save before. It is known if both files were there at once.
};

struct FirstNan {
    std::size_t point;
    std::vector<std::string> tensors;
};

/// How a series developed.
struct Timeline {
    std::vector<TimelinePoint> points{};
    std::optional<FirstNan> firstNan{}; ///< In any tensor, whichever layer the points are about.

    /// The tensors that are the same in every save, if there are two or more.
    std::vector<std::string> neverMoved{};

    /// Every tensor, and every group above one, in natural order.
    std::vector<std::string> layers{};
};

/// `layer` is the path of a tensor or a group, or empty for the whole model.
Timeline timelineOf(const Series& series, std::string_view layer = {});

/// Whether `path` is `layer` or lies below it, by a slash or a dot.
bool isWithin(std::string_view path, std::string_view layer);

} // namespace ckpt::watch
