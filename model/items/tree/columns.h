#pragma once

#include "model/items/common/tone.h"

#include <Qt>

#include <memory>
#include <vector>

namespace ckpt {

/// The columns of the parameter tree.
enum class TreeColumn : std::uint8_t {
    Name,
    Status,
    Verified,
    Type,
    Axes, ///< The shape.
    Device,
    Count,
    Min,
    Max,
    Mean,
    Deviation,
    Zeros,
    Spread,
};

constexpr int treeColumnCount = static_cast<int>(TreeColumn::Spread) + 1;

/// What its cells have beside Qt's own roles.
struct TreeRole {
    enum : int {
        Badge = Qt::UserRole, ///< A `Tone`, where the text has an icon before it.
        IsQuiet,              ///< The text is of little interest.
        IsHeading,            ///< The name is that of a section.
        IsTied,               ///< The name is one more for something that is shown elsewhere.
        IsWide,               ///< In `TreeColumn::Type`: the row has no figures, and this text takes their room.
        Bars,                 ///< In `TreeColumn::Spread`: a QList<float> of heights from 0 to 1.
    };
};

/// A word on one tensor. One with no word is no mark.
struct TensorMark {
    Tone tone = Tone::Neutral;
    QString word{};
    QString explanation{};
};

/// Indexed by tensor id, and as long as it needs to be.
using TensorMarks = std::shared_ptr<const std::vector<TensorMark>>;

} // namespace ckpt
