#pragma once

#include "model/core/progress.h"
#include "model/reports/common/text_layout.h"

#include <chrono>

namespace ckpt::cli {

/// Results go to stdout; messages and progress go to stderr. Colour and the progress bar appear only on a terminal.
class Console {
public:
    Console();
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;
    ~Console() { clearProgress(); }

    /// For text that goes to `print`.
    const TextStyle& style() const { return m_style; }

    /// Flushed at once. Throws if stdout cannot take it, so that a full disk does not pass for a good report.
    void print(std::string_view text);

    /// One line each, made safe for a terminal.
    void note(std::string_view sentence);
    void error(std::string_view sentence);

    /// Draws a bar once the work has gone on for a moment. The next output wipes it.
    ProgressCallback progress(std::string activity);

private:
    using Clock = std::chrono::steady_clock;

    void drawProgress(std::string_view activity, Progress progress);
    void clearProgress();

    TextStyle m_style;
    TextStyle m_messageStyle;
    bool m_canDrawProgress;
    bool m_progressIsShown = false;
    Clock::time_point m_nextDraw;
};

} // namespace ckpt::cli
