#include "model/io/terminal.h"

#include "model/io/windows/handle.h"
#include "model/io/windows/wide.h"

#include <io.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

namespace ckpt {
namespace {

HANDLE handleOf(std::FILE* stream)
{
    return reinterpret_cast<HANDLE>(::_get_osfhandle(::_fileno(stream))); // NOLINT(performance-no-int-to-ptr)
}

/// `call` is WriteFile or WriteConsoleW.
bool writeAll(const auto& call, HANDLE stream, auto text)
{
    for (DWORD count = 0; !text.empty(); text.remove_prefix(count)) {
        if (!call(stream, text.data(), sizeForOneCall(text.size()), &count, nullptr))
            return false;
    }
    return true;
}

std::size_t columnsOf(wchar_t unit)
{
    // Unicode's blocks of wide and fullwidth characters. The last two are the first halves of emoji and of rare
    // ideographs.
    constexpr std::array<std::pair<wchar_t, wchar_t>, 9> wide = {{{0x1100, 0x115F},
                                                                  {0x2E80, 0xA4CF},
                                                                  {0xAC00, 0xD7A3},
                                                                  {0xF900, 0xFAFF},
                                                                  {0xFE30, 0xFE6F},
                                                                  {0xFF00, 0xFF60},
                                                                  {0xFFE0, 0xFFE6},
                                                                  {0xD83C, 0xD83E},
                                                                  {0xD840, 0xD8BF}}};
    if (unit < 0x300)
        return 1;
    WORD type = 0;
    ::GetStringTypeW(CT_CTYPE3, &unit, 1, &type);
    if ((type & C3_NONSPACING) != 0 || IS_LOW_SURROGATE(unit))
        return 0;
    return std::ranges::any_of(wide, [unit](auto block) { return unit >= block.first && unit <= block.second; }) ? 2
                                                                                                                 : 1;
}

std::stop_source& interruption()
{
    static auto* const source = new std::stop_source; // Never destroyed: the handler has a thread of its own.
    return *source;
}

BOOL WINAPI onInterrupt(DWORD event)
{
    const bool isFirst = interruption().request_stop();
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        ::Sleep(INFINITE); // Returning would end the process at once. Windows allows a few seconds to clean up.
    return isFirst;
}

} // namespace

bool understandsEscapes(std::FILE* stream)
{
    DWORD mode = 0;
    return ::GetConsoleMode(handleOf(stream), &mode) &&
           ::SetConsoleMode(handleOf(stream), mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

bool writeText(std::FILE* stream, std::string_view text)
{
    // A console would read bytes in its own code page, and the C library would turn each \n into \r\n.
    if (DWORD mode = 0; ::GetConsoleMode(handleOf(stream), &mode))
        return writeAll(::WriteConsoleW, handleOf(stream), std::wstring_view(toWide(text)));
    return writeAll(::WriteFile, handleOf(stream), text);
}

/// Double quotes serve both PowerShell and cmd. What either would still interpret is spelled by its number, which
/// PowerShell reads and which is harmless in cmd.
std::string shellWord(std::string_view text)
{
    const auto isPlain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) ||
               std::string_view(R"(\/._-+:)").find(letter) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, isPlain))
        return std::string(text);
    constexpr std::wstring_view special = L"\"$`%!\u201C\u201D\u201E"; // PowerShell takes the last three for quotes.
    std::wstring quoted = L"\"";
    for (const wchar_t unit : toWide(text)) {
        if (unit < L' ' || special.find(unit) != std::wstring_view::npos)
            quoted += L"$([char]" + std::to_wstring(int{unit}) + L")";
        else
            quoted += unit;
    }
    const std::size_t lastBackslashes = text.size() - (text.find_last_not_of('\\') + 1); // They would escape the quote.
    return fromWide(quoted).append(lastBackslashes, '\\') + '"';
}

std::size_t displayWidth(std::string_view text)
{
    std::size_t width = 0;
    for (const wchar_t unit : toWide(text))
        width += columnsOf(unit);
    return width;
}

std::stop_token stopOnInterrupt()
{
    ::SetConsoleCtrlHandler(onInterrupt, TRUE);
    return interruption().get_token();
}

void exitIfInterrupted()
{
    if (interruption().stop_requested())
        exitAtOnce(static_cast<int>(STATUS_CONTROL_C_EXIT));
}

void exitAtOnce(int code)
{
    // Even _Exit kills the other threads and then has each DLL clean up, which may need a lock that one of them held.
    ::TerminateProcess(::GetCurrentProcess(), code);
    std::abort();
}

} // namespace ckpt
