#include "tests/support/files.h"

#include "model/io/error.h"
#include "model/io/file.h"

#include <QFile>

#include <filesystem>

namespace ckpt::test {

std::string fixtureRoot()
{
    // CTest sets the variable. By hand, run a test from the root of the repository.
    return qEnvironmentVariable("CKPT_FIXTURES", QStringLiteral("tests/fixtures")).toStdString();
}

std::string fixture(std::string_view name)
{
    const std::size_t slash = name.find('/');
    return joinPath(joinPath(joinPath(fixtureRoot(), name.substr(0, slash)), "files"), name.substr(slash + 1));
}

Bytes readFile(const std::string& path)
{
    const File file(path);
    return file.read({0, file.size()});
}

void writeFile(const std::string& path, ByteSpan bytes)
{
    QFile file(QString::fromStdString(path));
    const auto size = static_cast<qint64>(bytes.size());
    if (!file.open(QIODevice::WriteOnly) || file.write(reinterpret_cast<const char*>(bytes.data()), size) != size)
        throwSystemError("Cannot write " + path);
}

std::string Scratch::path(std::string_view name) const
{
    return joinPath(folder(), name);
}

std::string Scratch::write(std::string_view name, ByteSpan bytes) const
{
    writeFile(path(name), bytes);
    return path(name);
}

std::string Scratch::copyFixture(std::string_view name) const
{
    std::filesystem::copy(fixture(name), path(fileNameOf(name)),
                          std::filesystem::copy_options::recursive | std::filesystem::copy_options::overwrite_existing);
    return path(fileNameOf(name));
}

} // namespace ckpt::test
