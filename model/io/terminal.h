#pragma once

#include <cstdio>
#include <stop_token>
#include <string>
#include <string_view>

namespace ckpt {

/// Whether the stream is a terminal that takes ANSI codes for colour and for the cursor.
bool understandsEscapes(std::FILE* stream);

/// Writes UTF-8 as it is, and flushes it. If that fails, `throwSystemError` knows why.
bool writeText(std::FILE* stream, std::string_view text);

/// The text as one word of a command for the user's shell, in which nothing has a special meaning.
std::string shellWord(std::string_view text);

/// The columns that valid UTF-8 takes: two for Chinese, Japanese and Korean, none for a combining accent.
std::size_t displayWidth(std::string_view text);

/// From now on Ctrl-C, a closed terminal or the system's request to end only requests a stop through the token; a
/// second one ends the process. A file size limit then fails a write instead of killing us. Call it before any thread
/// starts.
std::stop_token stopOnInterrupt();

/// If such an interrupt came, ends the process as it would have, so that a shell's loop stops too.
void exitIfInterrupted();

/// Flushes and destroys nothing, so other threads may still be at work.
[[noreturn]] void exitAtOnce(int code);

} // namespace ckpt
