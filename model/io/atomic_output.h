#pragma once

#include "model/io/byte_sink.h"
#include "model/io/draft_folder.h"
#include "model/io/native.h"

#include <optional>
#include <set>

namespace ckpt {

/// Writes a new file through a buffer.
class FileSink final : public ByteSink {
public:
    /// Takes an empty file that is open for writing. `name` is what messages call it.
    FileSink(SharedHandle file, std::string name);

    std::uint64_t size() const override { return m_written + m_buffer.size(); }
    void write(ByteSpan bytes) override;
    void overwrite(std::uint64_t offset, ByteSpan bytes) override;
    bool clone(const ByteSource& source, ByteRange range) override;

    /// Hands everything to the system, where it can be read back while the disk catches up.
    void flush();

    /// Returns once everything is on the disk.
    void sync();

private:
    void append(ByteSpan bytes);
    void writeAt(std::uint64_t offset, ByteSpan bytes);

    SharedHandle m_file;
    std::string m_name;
    Bytes m_buffer;
    std::uint64_t m_written = 0;
    std::uint64_t m_sentToDisk = 0;
};

enum class IfExists { Refuse, Replace };

/// A file or a folder of files that gets its name only once it is complete. Until then an earlier target stays
/// whole, and without a commit nothing is left behind. What a killed process leaves, the next output beside it deletes.
class AtomicOutput {
public:
    enum class Kind { File, Folder };

    /// Nobody may read the output who may not read each of the `inputs`, and the target that it replaces.
    AtomicOutput(const std::string& target, Kind kind, std::span<const std::string> inputs = {});

    /// For a copy of something whose permissions are not known here. Only its owner may read it.
    static AtomicOutput makePrivate(std::string target, Kind kind);

    /// Starts the output's one file, or the file at the path `name` in its folder. That finishes and closes the one
    /// before.
    FileSink& addFile(const std::string& name = {});

    /// Where the unfinished file or folder can be read back.
    const std::string& draftPath() const { return m_draftPath; }

    void commit(IfExists ifExists);

private:
    AtomicOutput(std::string target, Kind kind, std::span<const std::string> inputs, native::Permissions permissions);

    const DraftFolder& draftFolder();

    std::string m_target;
    Kind m_kind;
    native::Permissions m_permissions;
    std::optional<DraftFolder> m_draftFolder; ///< A file with no name needs none until it is committed.
    std::string m_draftPath;
    std::set<std::string> m_subfolders;
    std::optional<FileSink> m_file;
};

} // namespace ckpt
