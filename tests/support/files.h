#pragma once

#include "model/io/bytes.h"

#include <QTemporaryDir>

#include <string>

namespace ckpt::test {

/// The path of a fixture: "julia/variety.jld2" is tests/fixtures/julia/files/variety.jld2.
std::string fixture(std::string_view name);

/// The folder that holds the sets of fixtures.
std::string fixtureRoot();

Bytes readFile(const std::string& path);
void writeFile(const std::string& path, ByteSpan bytes);

/// A folder that goes when the test ends.
class Scratch {
public:
    std::string folder() const { return m_folder.path().toStdString(); }
    std::string path(std::string_view name) const;

    /// Each returns the path of the new file.
    std::string write(std::string_view name, ByteSpan bytes) const;
    std::string copyFixture(std::string_view name) const; ///< A folder is copied with all that is in it.

private:
    QTemporaryDir m_folder;
};

} // namespace ckpt::test
