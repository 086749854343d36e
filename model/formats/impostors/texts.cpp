#include "model/core/shell.h"
#include "model/core/text.h"
#include "model/formats/impostors/clues.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace ckpt::impostors {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view downloadProperly =
    "The download failed, or its link led to a page about the file. Sign in or accept the licence if the site asks, "
    "and download from the direct link: /resolve/ instead of /blob/ on Hugging Face, /raw/ on GitHub, gdown for "
    "Google Drive.";

std::string lowered(std::string_view text)
{
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return lower;
}

std::string_view between(std::string_view text, std::string_view opening, std::string_view closing)
{
    const std::size_t start = text.find(opening);
    if (start == std::string_view::npos)
        return {};
    text.remove_prefix(start + opening.size());
    return text.substr(0, text.find(closing));
}

/// Someone else's words as one short line, in quotes.
std::string excerptOf(std::string_view text)
{
    constexpr std::size_t longest = 200;
    std::string line;
    for (const char letter : text) {
        const bool isBlank = blanks.find(letter) != std::string_view::npos;
        const bool startsLetter = (letter & 0xC0) != 0x80;
        if (line.size() >= longest && startsLetter) {
            line += "…";
            break;
        }
        if (!isBlank || (!line.empty() && line.back() != ' '))
            line += isBlank ? ' ' : letter;
    }
    if (line.ends_with(' '))
        line.pop_back();
    return '"' + printable(line) + '"';
}

/// The text of the first such element, with the usual entities spelled out.
std::string elementText(std::string_view markup, const std::string& tag)
{
    constexpr auto entities = std::to_array<std::pair<std::string_view, std::string_view>>({{"&lt;", "<"},
                                                                                            {"&gt;", ">"},
                                                                                            {"&quot;", "\""},
                                                                                            {"&#39;", "'"},
                                                                                            {"&#x27;", "'"},
                                                                                            {"&nbsp;", " "},
                                                                                            {"&middot;", "·"},
                                                                                            {"&ndash;", "–"},
                                                                                            {"&mdash;", "—"},
                                                                                            {"&amp;", "&"}});
    const std::size_t start = lowered(markup).find("<" + tag);
    if (start == std::string::npos)
        return {};
    std::string text(between(markup.substr(start, 2 * kibibyte), ">", "<"));
    for (const auto& [entity, letter] : entities) {
        for (std::size_t at = text.find(entity); at != std::string::npos; at = text.find(entity, at + 1))
            text.replace(at, entity.size(), letter);
    }
    return text;
}

Diagnosis lfsPointer(const Input& input, std::string_view text)
{
    const std::string_view digits = between(text, "\nsize ", "\n");
    std::uint64_t size = 0;
    const bool hasSize = std::from_chars(digits.data(), digits.data() + digits.size(), size).ec == std::errc();
    const std::string real =
        hasSize ? fmt::format("The real file has {} ({}) and", counted(size, "byte"), readableSize(size))
                : "The real file";
    return {{.code = FindingCode::GitLfsPointer,
             .message = "This is a Git LFS pointer, not the checkpoint. " + real + " was never downloaded.",
             .remedy = "Fetch it with git lfs pull in the repository that it came from.",
             .snippet = "git lfs install\ngit lfs pull --include=" + shellQuoted(fileNameOf(input.path))},
            FormatInfo{"git-lfs-pointer", "Git LFS pointer"}};
}

Diagnosis annexPointer(const Input& input)
{
    return {{.code = FindingCode::GitLfsPointer,
             .message = "This is a git-annex pointer, not the checkpoint. The real file was never downloaded.",
             .remedy = "Fetch it with git annex get in the repository that it came from.",
             .snippet = "git annex get " + shellQuoted(input.path)}};
}

bool isHtml(std::string_view lower)
{
    constexpr auto tags = std::to_array<std::string_view>(
        {"<!doctype html", "<html", "<head", "<body", "<title", "<h1", "<meta ", "<script", "<a href"});
    return lower.starts_with('<') &&
           std::ranges::any_of(tags, [&](std::string_view tag) { return contains(lower, tag); });
}

Diagnosis webPage(const Input& input)
{
    const std::string page = input.bytes->readText(mebibyte); // Scripts and styles can come before the title.
    std::string title = elementText(page, "title");
    if (title.empty())
        title = elementText(page, "h1");
    return {{.code = FindingCode::WebPage,
             .message = "This is a web page, not a checkpoint." +
                        (title.empty() ? "" : " Its title is " + excerptOf(title) + "."),
             .remedy = std::string(downloadProperly)},
            FormatInfo{"html", "Web page"}};
}

/// What a server said instead of sending the file, if that is what `text` is.
std::optional<std::string> serverErrorIn(std::string_view text, std::string_view lower)
{
    if (lower.starts_with('<') && contains(lower, "<error")) // S3 and its imitators.
        return elementText(text, "code") + " " + elementText(text, "message");

    constexpr auto keys = std::to_array<std::string_view>({"\"error\"", "\"errors\"", "\"message\"", "\"detail\""});
    constexpr auto phrases = std::to_array<std::string_view>(
        {"not found", "forbidden", "unauthorized", "denied", "invalid username", "invalid credentials", "is restricted",
         "too many requests", "rate limit", "quota", "bad gateway", "bad request", "unavailable", "server error",
         "redirecting to", "expired", "error code", "http/1.", "http/2 "});
    const auto isSaid = [&](std::string_view words) { return contains(lower, words); };
    const bool complains =
        lower.starts_with('{') ? std::ranges::any_of(keys, isSaid) : std::ranges::any_of(phrases, isSaid);
    return complains && text.size() <= 2 * kibibyte ? std::optional<std::string>(text) : std::nullopt;
}

Diagnosis otherText(std::string_view text)
{
    const bool isJson = text.starts_with('{');
    return {
        {.code = FindingCode::UnsupportedFormat,
         .message = fmt::format("This is {}, not a checkpoint. It begins {}.", isJson ? "a JSON file" : "a text file",
                                excerptOf(text.substr(0, isJson ? 60 : text.find('\n')))),
         .remedy = "Open the file that holds the weights. It is usually the largest in the folder."}};
}

} // namespace

std::optional<Diagnosis> diagnoseText(const Input& input)
{
    std::string_view text = input.head();
    if (text.starts_with(utf8Mark))
        text.remove_prefix(utf8Mark.size());
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    const std::string lower = lowered(text);

    if (isHtml(lower))
        return webPage(input);
    if (!isText(text))
        return std::nullopt;
    if (text.starts_with("version ") && contains(text, "\noid sha256:"))
        return lfsPointer(input, text);
    if (contains(text.substr(0, text.find('\n')), "/annex/objects/"))
        return annexPointer(input);
    if (const std::optional<std::string> complaint = serverErrorIn(text, lower)) {
        return Diagnosis{
            {.code = FindingCode::WebPage,
             .message = "This is a server's answer, not a checkpoint. It says " + excerptOf(*complaint) + ".",
             .remedy = std::string(downloadProperly)}};
    }
    return otherText(text);
}

} // namespace ckpt::impostors
