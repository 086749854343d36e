#pragma once

#include "model/formats/jls/lexer.h"

namespace ckpt::jls {

struct Lexed {
    std::unique_ptr<julia::Contents> contents; ///< It owns the tokens' objects.
    Tokens tokens{};
};

/// The tokens, under the answers to their doubts that explain most of the file.
Lexed lex(const SharedBytes& file, const std::stop_token& stop);

/// The variables are the entries of a saved named tuple or dictionary of names, or else the saved values themselves.
std::unique_ptr<julia::Contents> parse(const SharedBytes& file, const std::stop_token& stop);

} // namespace ckpt::jls
