#include "model/analysis/scan/known_digest.h"

#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace ckpt {
namespace {

/// Small files are recorded by Git's SHA-1, which has 40 digits.
bool isSha256(std::string_view text)
{
    return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A cache names each blob after its digest, and its snapshots link to the blobs.
std::optional<KnownDigest> digestInCache(const std::string& path)
{
    if (fileNameOf(folderOf(path)) != "blobs" || !isSha256(fileNameOf(path)))
        return std::nullopt;
    return KnownDigest{fileNameOf(path), "the Hugging Face cache records"};
}

std::string textOfRecord(const std::string& path)
try {
    return File(path).readText(kibibyte);
} catch (const Error&) {
    return {};
}

/// A download folder keeps three lines for each file: the commit, the digest, and the time of the download.
std::optional<KnownDigest> digestInDownload(const std::string& path, const FileStamp& stamp)
{
    for (std::string folder = folderOf(path); !fileNameOf(folder).empty(); folder = folderOf(folder)) {
        const std::string record =
            joinPath(folder, ".cache/huggingface/download" + path.substr(folder.size()) + ".metadata");
        const std::optional<FileStamp> recordStamp = stampOf(record);
        if (!recordStamp || recordStamp->kind != EntryKind::File)
            continue;
        std::string commit;
        std::string digest;
        double seconds = 0;
        if (!(std::istringstream(textOfRecord(record)) >> commit >> digest >> seconds) || !isSha256(digest))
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
    const std::string path = realPath(file.path());
    if (path.empty())
        return std::nullopt;
    const std::optional<KnownDigest> inCache = digestInCache(path);
    return inCache ? inCache : digestInDownload(path, file.stamp());
}

} // namespace ckpt
