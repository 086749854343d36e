#pragma once

#include "model/analysis/scan/diagnosis.h"
#include "model/export/export.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

namespace ckpt::test {

/// A fixture that is a folder, in a place where it can be damaged.
class FolderCopy {
public:
    explicit FolderCopy(std::string_view name, const std::string& set = "folders")
        : m_folder(m_scratch.copyFixture(set + "/" + std::string(name)))
    {
    }

    const std::string& folder() const { return m_folder; }
    std::string path(std::string_view name) const { return joinPath(m_folder, name); }
    std::string beside(std::string_view name) const { return m_scratch.path(name); }

    void remove(std::string_view name) const;
    void cut(std::string_view name) const; ///< To half its size.
    void write(std::string_view name, std::string_view text) const;
    void replaceIn(std::string_view name, std::string_view from, std::string_view to) const;

    /// Copies a file of the same set, such as "run/checkpoint-2/optimizer.pt".
    void take(std::string_view fixtureName, std::string_view name) const;

    SharedCheckpoint open() const { return openCheckpoint(m_folder); }

private:
    Scratch m_scratch;
    std::string m_folder;
};

/// After a whole scan.
Diagnosis judge(const Checkpoint& checkpoint);

/// Exports to `name` beside the source, and opens the result.
SharedCheckpoint exported(const FolderCopy& source, std::string_view name, ExportRequest request = {});

/// Why that is refused. Empty if it is not.
std::string refusalOf(const FolderCopy& source, std::string_view name, const ExportRequest& request = {});

/// The codes that are more than notes, each once, sorted and with spaces between them.
std::string problemsIn(const Diagnosis& diagnosis);

} // namespace ckpt::test
