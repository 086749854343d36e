#include "model/io/terminal.h"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cwchar>
#include <thread>

namespace ckpt {
namespace {

std::atomic<int> caughtSignal = 0;
sem_t interruption;

void onInterrupt(int number)
{
    caughtSignal = number;
    ::sem_post(&interruption); // One of the few calls that a handler may make.
}

} // namespace

bool understandsEscapes(std::FILE* stream)
{
    const char* terminal = std::getenv("TERM");
    return ::isatty(::fileno(stream)) == 1 && (!terminal || std::string_view(terminal) != "dumb");
}

bool writeText(std::FILE* stream, std::string_view text)
{
    return std::fwrite(text.begin(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

std::string shellWord(std::string_view text)
{
    const auto isPlain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) ||
               std::string_view("/._-+:@").find(letter) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, isPlain))
        return std::string(text);
    std::string quoted = "'";
    for (const char letter : text)
        quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
    return quoted + "'";
}

std::size_t displayWidth(std::string_view text)
{
    // Our text is UTF-8 whatever the user's locale says.
    static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    auto* const previous = ::uselocale(utf8);
    std::size_t width = 0;
    for (std::mbstate_t state = {}; !text.empty(); state = {}) {
        wchar_t letter = 0;
        const std::size_t length = text.front() & 0x80 ? std::mbrtowc(&letter, text.begin(), text.size(), &state) : 0;
        const bool decoded = length > 0 && length <= text.size();
        width += decoded ? std::max(::wcwidth(letter), 0) : 1;
        text.remove_prefix(decoded ? length : 1);
    }
    ::uselocale(previous);
    return width;
}

std::stop_token stopOnInterrupt()
{
    ::sem_init(&interruption, 0, 0);
    std::stop_source source;
    std::thread([source]() mutable {
        while (::sem_wait(&interruption) != 0) {
        }
        source.request_stop();
    }).detach();

    struct sigaction action = {};
    action.sa_handler = onInterrupt;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction inherited = {};
        ::sigaction(number, nullptr, &inherited);
        if (number != SIGHUP || inherited.sa_handler != SIG_IGN) // Under nohup, SIGHUP stays ignored.
            ::sigaction(number, &action, nullptr);
    }
    std::signal(SIGXFSZ, SIG_IGN);
    return source.get_token();
}

void exitIfInterrupted()
{
    if (caughtSignal != 0)
        std::raise(caughtSignal);
}

void exitAtOnce(int code)
{
    std::_Exit(code);
}

} // namespace ckpt
