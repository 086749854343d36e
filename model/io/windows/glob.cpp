#include "model/io/glob.h"

#include "model/io/windows/wide.h"

#include <cwctype>
#include <optional>

// Windows has no fnmatch, and its own wildcards have no brackets.

namespace ckpt {
namespace {

/// Takes one character, or one with a backslash before it.
wchar_t takeLiteral(std::wstring_view& glob)
{
    if (glob.size() > 1 && glob.front() == L'\\')
        glob.remove_prefix(1);
    const wchar_t literal = glob.front();
    glob.remove_prefix(1);
    return literal;
}

/// Takes one character, range or [:class:] from between brackets, and says whether it has the letter.
bool takeMember(std::wstring_view& glob, wchar_t letter)
{
    if (const std::size_t end = glob.find(L":]", 2); glob.starts_with(L"[:") && end != std::wstring_view::npos) {
        const std::wctype_t kind = std::wctype(fromWide(glob.substr(2, end - 2)).c_str());
        glob.remove_prefix(end + 2);
        return std::iswctype(letter, kind) != 0;
    }
    const wchar_t first = takeLiteral(glob);
    if (glob.size() < 2 || glob[0] != L'-' || glob[1] == L']')
        return letter == first;
    glob.remove_prefix(1);
    return letter <= takeLiteral(glob) && letter >= first;
}

/// Takes what stands for one character, and says whether the letter is such a one.
bool takeItem(std::wstring_view& glob, wchar_t letter)
{
    if (glob.starts_with(L'?')) {
        glob.remove_prefix(1);
        return true;
    }
    if (glob.starts_with(L'[')) {
        const bool isNegated = glob.starts_with(L"[!") || glob.starts_with(L"[^");
        bool isMember = false;
        for (std::wstring_view rest = glob.substr(isNegated ? 2 : 1); !rest.empty();) {
            isMember |= takeMember(rest, letter);
            if (rest.starts_with(L']')) {
                glob = rest.substr(1);
                return isMember != isNegated;
            }
        }
    }
    return takeLiteral(glob) == letter; // So too a bracket that is never closed.
}

bool matchesWide(std::wstring_view glob, std::wstring_view text)
{
    // Only the latest star ever needs to take more.
    std::optional<std::wstring_view> afterStar;
    std::wstring_view textAtStar;
    while (!glob.empty() || !text.empty()) {
        if (glob.starts_with(L'*')) {
            afterStar = glob = glob.substr(1);
            textAtStar = text;
        } else if (!glob.empty() && !text.empty() && takeItem(glob, text.front())) {
            text.remove_prefix(1);
        } else if (afterStar && !textAtStar.empty()) {
            glob = *afterStar;
            text = textAtStar = textAtStar.substr(1);
        } else {
            return false;
        }
    }
    return true;
}

} // namespace

bool matchesGlob(const std::string& glob, const std::string& text)
{
    return glob == text || matchesWide(toWide(glob), toWide(text));
}

} // namespace ckpt
