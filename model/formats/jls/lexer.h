#pragma once

#include "model/formats/julia/tree.h"
#include "model/io/error.h"

namespace ckpt::jls {

constexpr std::string_view signature = "7JL";
constexpr std::size_t headerSize = 8;

/// A value without its items, which are the values that follow. The header of each `serialize` is a Group of one.
struct Token {
    julia::Ref object = nullptr;
    std::optional<std::uint64_t> itemCount = 0; ///< Empty for a struct: the file does not say where its fields end.
    std::uint64_t offset = 0;
    std::size_t slotCount = 0; ///< How many values a reference after it can lead to.
};

/// A question about a type that decides where its bytes end, and that the file leaves open.
struct Doubt {
    std::string subject;
    unsigned answerCount = 0;
};

/// The answer to use for each subject. Any other gets 0, the likeliest.
using Answers = std::map<std::string, unsigned>;

struct Tokens {
    std::vector<Token> list;
    std::vector<Doubt> doubts; ///< In the order in which they came up.

    std::optional<Error> failure; ///< What ended the list before the end of the file.
    std::uint64_t end = 0;        ///< Of the last token. In a cut array it lies beyond the file.
    julia::Ref suspect = nullptr; ///< A type whose unknown layout may be the true cause of the failure.
    std::uint64_t landmarks = 0;  ///< Arrays, and types where they belong, which a misreading hardly makes up.
    bool endsWithinNumbers = false;
};

/// Reads as far as it can. Types are complete, and the other objects are in the graph without their items.
Tokens readTokens(const SharedBytes& file, julia::Contents& contents, const Answers& answers);

} // namespace ckpt::jls
