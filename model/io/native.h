#pragma once

#include "model/io/bytes.h"
#include "model/io/handle.h"
#include "model/io/paths.h"

#include <chrono>

/// The system calls on which model/io builds its portable classes. Nothing outside model/io calls them.
///
/// Unless it says otherwise, a call that fails returns false, null or nothing, and `lastError` then gives the cause.
namespace ckpt::native {

std::string lastError();

// Paths

std::string_view separators();

/// The length of the "/", "C:/" or "//server/share/" that the path starts with.
std::size_t rootSizeOf(std::string_view path);

/// Whether one step of a path means something other than the folder before it, or an entry of that folder.
bool leadsElsewhere(std::string_view step);

std::string temporaryFolder();

// Reading

/// It takes no lock, so another program may still write, rename or delete the file.
SharedHandle openForReading(const std::string& path);

/// How many of those may stay open between reads.
std::size_t idleFileLimit();
std::optional<FileStamp> stampOf(const Handle& file);

/// The number of bytes read, from any thread. It is 0 past the end, and once a file server has deleted the file.
std::optional<std::size_t> readAt(const Handle& file, std::uint64_t offset, std::span<std::byte> out);

/// Where the first part begins that was set aside and never written. With no such part, the file's size.
std::optional<std::uint64_t> firstHole(const Handle& file);

// Writing

/// Who may use a new file besides its owner, in the platform's own terms.
enum class Permissions : std::uint32_t { OwnerOnly = 0 };

/// For what is created in `folder`, so that it admits nobody whom one of the `references` keeps out. Follows links; a
/// path that leads nowhere restricts nothing.
Permissions permissionsLike(std::span<const std::string> references, const std::string& folder);

/// Both fail if the path exists.
bool createFolder(const std::string& path, Permissions permissions);
SharedHandle createFile(const std::string& path, Permissions permissions);

/// For drafts. It does not change who may use what is created in it, once that has been moved out.
bool createHiddenFolder(const std::string& path);

/// For reading and writing by this process alone. It vanishes even if we are killed.
SharedHandle createScratchFile(const std::string& folder);

/// A file in no folder, which vanishes even if we are killed.
struct UnnamedFile {
    SharedHandle handle;
    std::string path; ///< It opens the file, in this process alone.
};

/// Not every file system can make one; NFS and those of Windows cannot.
std::optional<UnnamedFile> createUnnamedFile(const std::string& folder, Permissions permissions);
bool nameFile(const std::string& unnamedPath, const std::string& path);

/// The number of bytes written.
std::optional<std::size_t> writeAt(const Handle& file, std::uint64_t offset, ByteSpan bytes);

/// Makes `to` share whole blocks with `from`. Most file systems cannot.
bool cloneRange(const Handle& from, ByteRange range, const Handle& to, std::uint64_t offset);

/// Has the disk start on everything from `offset`, and does not wait. `syncFile` reports any failure.
void startWriteBack(const Handle& file, std::uint64_t offset);
bool syncFile(const Handle& file);

/// Does nothing where the file system cannot sync a folder. The files' contents are safe either way.
void syncFolder(const std::string& folder);

/// Each is atomic. Not every file system has the last two; NFS has neither, and Windows lacks the last.
bool rename(const std::string& from, const std::string& to);
bool renameWithoutReplacing(const std::string& from, const std::string& to);
bool exchange(const std::string& a, const std::string& b);

/// Deletes a file, a link or an empty folder.
bool remove(const std::string& path);

// Telling abandoned drafts from live ones

enum class LockResult : std::uint8_t { Locked, Busy, Unsupported };

/// Creates the file if it is not there, and follows no link.
SharedHandle openLockFile(const std::string& path);

/// Does not wait. The lock ends with the handle or with the process.
LockResult tryLock(const Handle& file);

/// Whether the path is a folder of this user's, and no link to one.
bool isOwnFolder(const std::string& path);
std::string hostName();

// Connections to other processes

/// The number of bytes moved without waiting, which may be 0. Nothing once the peer has gone.
std::optional<std::size_t> trySend(const Handle& connection, ByteSpan bytes);
std::optional<std::size_t> tryReceive(const Handle& connection, std::span<std::byte> out);

enum class Direction : std::uint8_t { Send, Receive };

/// Whether the next try would get further. With no timeout it waits for ever.
bool waitUntilReady(const Handle& connection, Direction direction, std::optional<std::chrono::milliseconds> timeout);

} // namespace ckpt::native
