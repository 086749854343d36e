#include "app/cli/console.h"

#include "model/core/text.h"
#include "model/io/error.h"
#include "model/io/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace ckpt::cli {
namespace {

using namespace std::chrono_literals;

TextStyle styleFor(std::FILE* stream)
{
    const char* noColour = std::getenv("NO_COLOR");
    return {.colour = understandsEscapes(stream) && (!noColour || *noColour == '\0')};
}

} // namespace

Console::Console()
    : m_style(styleFor(stdout)), m_messageStyle(styleFor(stderr)), m_canDrawProgress(understandsEscapes(stderr))
{
}

void Console::print(std::string_view text)
{
    clearProgress();
    if (!writeText(stdout, text))
        throwSystemError("Cannot write the report");
}

void Console::note(std::string_view sentence)
{
    clearProgress();
    writeText(stderr, m_messageStyle.paint(sentence) + "\n");
}

void Console::error(std::string_view sentence)
{
    clearProgress();
    writeText(stderr, m_messageStyle.paint("error: ", Ink::Bad) + m_messageStyle.paint(sentence) + "\n");
}

ProgressCallback Console::progress(std::string activity)
{
    if (!m_canDrawProgress)
        return {};
    m_nextDraw = Clock::now() + 300ms;
    return [this, activity = std::move(activity)](Progress progress) { drawProgress(activity, progress); };
}

void Console::drawProgress(std::string_view activity, Progress progress)
{
    constexpr std::size_t barWidth = 24;
    if (Clock::now() < m_nextDraw || progress.total == 0)
        return;
    m_nextDraw = Clock::now() + 100ms;
    const double share = progress.share();
    const std::string bar(static_cast<std::size_t>(share * barWidth), '#');
    writeText(stderr, fmt::format("\r{} [{:-<{}}] {:3.0f}%", printable(activity), bar, barWidth, 100 * share));
    m_progressIsShown = true;
}

void Console::clearProgress()
{
    if (std::exchange(m_progressIsShown, false))
        writeText(stderr, "\r\x1b[K");
}

} // namespace ckpt::cli
