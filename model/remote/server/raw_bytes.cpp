#include "model/remote/server/raw_bytes.h"

#include "model/io/wire.h"

namespace ckpt::remote {
namespace {

Bytes readPart(const ByteSource* source, ByteRange range)
{
    if (!source || range.size > largestRead)
        wire::throwGarbled();
    return source->read(range);
}

} // namespace

TakeFingerprints::Sent surveyOf(const SharedCheckpoint& checkpoint, Task<TakeFingerprints::Sent>& task)
{
    TakeFingerprints::Sent survey = {fingerprintsOf(checkpoint, task.execution(), task.onProgress())};
    for (const StorageId id : checkpoint->storageIds()) {
        const SharedBytes bytes = checkpoint->storage(id).bytes;
        survey.storageSizes.push_back(bytes ? bytes->size() : 0);
    }
    return survey;
}

Bytes readStorage(const Checkpoint& checkpoint, const ReadStorage::Request& request)
{
    const bool exists = indexOf(request.storage) < checkpoint.storageIds().size();
    Bytes bytes = readPart(exists ? checkpoint.storage(request.storage).bytes.get() : nullptr, request.range);
    checkpoint.throwIfChanged();
    return bytes;
}

std::vector<ListFiles::Entry> filesAt(const std::string& path)
{
    const auto isFolder = [](const std::string& each) {
        return stampOf(each).value_or(FileStamp()).kind == EntryKind::Folder;
    };
    if (!isFolder(path))
        return {{"", File(path).stamp()}};
    std::vector<ListFiles::Entry> files;
    for (const auto& [name, type] : entriesBelow(path)) {
        const std::string entry = joinPath(path, name);
        if (type == FolderEntry::Type::Link && isFolder(entry))
            throw Refusal(entry + " is a link to a folder, so the copy would not be whole.");
        if (type != FolderEntry::Type::Folder)
            files.push_back({name, File(entry).stamp()});
    }
    return files;
}

Bytes readFile(const ReadFile::Request& request)
{
    const File file(request.path);
    if (file.stamp() != request.stamp)
        throw Error(ErrorKind::ChangedOnDisk, request.path + " changed during the download.");
    Bytes bytes = readPart(&file, request.range);
    file.throwIfChanged();
    return bytes;
}

} // namespace ckpt::remote
