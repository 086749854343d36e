#pragma once

#include "model/core/finding.h"

#include <QString>

namespace ckpt {

/// How a message should look, from the least alarming up. Models give tones; the theme turns them into icons and
/// colours.
enum class Tone : std::uint8_t { Neutral, Good, Info, Warning, Bad };

Tone toneOf(Verdict verdict);
Tone toneOf(Severity severity);
Tone toneOf(TensorStatus status);

/// The word that goes beside the icon, so that colour is never the only sign.
QString wordFor(Verdict verdict);
QString wordFor(Severity severity);
QString wordFor(TensorStatus status);

} // namespace ckpt
