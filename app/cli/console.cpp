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
    if (std::fwrite(text.begin(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
        throwSystemError("Cannot write the report");
}

void Console::note(std::string_view sentence)
{
    clearProgress();
    std::fputs((m_messageStyle.paint(sentence) + "\n").c_str(), stderr);
}

void Console::error(std::string_view sentence)
{
    clearProgress();
    std::fputs((m_messageStyle.paint("error: ", Ink::Bad) + m_messageStyle.paint(sentence) + "\n").c_str(), stderr);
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
    std::fputs(fmt::format("\r{} [{:-<{}}] {:3.0f}%", printable(activity), bar, barWidth, 100 * share).c_str(), stderr);
    m_progressIsShown = true;
}

void Console::clearProgress()
{
    if (std::exchange(m_progressIsShown, false))
        std::fputs("\r\x1b[K", stderr);
}

} // namespace ckpt::cli
