#include "model/analysis/scan/known_digest.h"

#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>

namespace ckpt {
namespace {

namespace fs = std::filesystem;

/// Small files are recorded by Git's SHA-1, which has 40 digits.
bool isSha256(std::string_view text)
{
    return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A cache names each blob after its digest, and its snapshots link to the blobs.
std::optional<KnownDigest> digestInCache(const fs::path& path)
{
    if (path.parent_path().filename() != "blobs" || !isSha256(path.filename().native()))
        return std::nullopt;
    return KnownDigest{path.filename(), "the Hugging Face cache records"};
}

/// A download folder keeps three lines for each file: the commit, the digest, and the time of the download.
std::optional<KnownDigest> digestInDownload(const fs::path& path, const FileStamp& stamp)
{
    for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
        const fs::path record = folder / ".cache/huggingface/download" / path.lexically_relative(folder) += ".metadata";
        const std::optional<FileStamp> recordStamp = stampOf(record);
        if (!recordStamp || recordStamp->kind != EntryKind::File)
            continue;
        std::string commit;
        std::string digest;
        double seconds = 0;
        if (!(std::ifstream(record) >> commit >> digest >> seconds) || !isSha256(digest))
            return std::nullopt;

        // Hugging Face's own client trusts a record unless the file is over a second younger. A copy renews both dates.
        const double recorded = std::max(seconds, static_cast<double>(recordStamp->modifiedNanoseconds) / 1e9);
        return KnownDigest{digest, "was recorded when it was downloaded",
                           static_cast<double>(stamp.modifiedNanoseconds) / 1e9 > recorded + 1};
    }
    return std::nullopt;
}

} // namespace

KnownDigest expectedDigest(std::string_view text)
{
    std::string digest;
    for (const unsigned char letter : text) {
        if (!std::isspace(letter))
            digest += static_cast<char>(std::tolower(letter));
    }
    digest.erase(0, digest.starts_with("sha256:") ? digest.find(':') + 1 : 0);
    if (!isSha256(digest))
        throw Error(ErrorKind::Refused, "'" + printable(text) + "' is not a SHA-256, which has 64 hexadecimal digits.");
    return {digest, "was expected"};
}

std::optional<KnownDigest> recordedDigestOf(const File& file)
{
    std::error_code failure;
    const fs::path path = fs::canonical(file.path(), failure);
    if (failure)
        return std::nullopt;
    const std::optional<KnownDigest> inCache = digestInCache(path);
    return inCache ? inCache : digestInDownload(path, file.stamp());
}

} // namespace ckpt
