#include "model/analysis/scan/file_digests.h"

#include "model/analysis/scan/known_digest.h"
#include "model/codecs/compression/sha256.h"
#include "model/core/text.h"

#include <fmt/core.h>

#include <utility>

namespace ckpt {
namespace {

Finding mismatchOf(const std::string& subject, const std::string& sha256, const KnownDigest& known)
{
    Finding finding = {.code = FindingCode::ChecksumMismatch,
                       .message = fmt::format("The SHA-256 of {} is not the one that {}.", subject, known.source),
                       .remedy = fmt::format("Its SHA-256 is {}, and should be {}. ", sha256, known.sha256),
                       .excused = known.isOutdated};
    finding.remedy += known.isOutdated ? "It has been written since. If that was not meant, download it again."
                                       : "Download it again: nothing tells which of its bytes are wrong.";
    return finding;
}

} // namespace

struct FileDigests::Pending {
    FileId id;
    std::optional<KnownDigest> known;
    Sha256 sha256;
};

FileDigests::FileDigests(const Checkpoint& checkpoint, const ScanOptions& options) : m_checkpoint(checkpoint)
{
    for (const FileId id : IdRange<FileId>(checkpoint.files().size())) {
        const File& file = checkpoint.file(id);
        std::optional<KnownDigest> known =
            options.expectedDigest && id == FileId() ? options.expectedDigest : recordedDigestOf(file);
        if (known || options.sha256)
            m_files.push_back({id, std::move(known), Sha256(file)});
    }
}

FileDigests::~FileDigests() = default;

void FileDigests::advance(std::uint64_t bytes, const std::stop_token& stop)
{
    for (Pending& file : m_files)
        bytes -= file.sha256.advance(bytes, stop);
}

void FileDigests::finish(ScanUpdate& update, const std::stop_token& stop)
{
    for (Pending& file : std::exchange(m_files, {})) {
        const std::string sha256 = std::move(file.sha256).finish(stop);
        const bool isConfirmed = file.known && file.known->sha256 == sha256;
        update.digests.push_back({file.id, sha256, isConfirmed, file.known && !isConfirmed && !file.known->isOutdated});
        if (!file.known || isConfirmed)
            continue;
        const bool isAlone = m_checkpoint.files().size() == 1;
        const std::string subject =
            isAlone ? "this file" : printable(m_checkpoint.shortNameOf(m_checkpoint.fileInfo(file.id).path));
        update.findings.push_back(mismatchOf(subject, sha256, *file.known));
    }
}

} // namespace ckpt
