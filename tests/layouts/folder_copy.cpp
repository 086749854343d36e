#include "tests/layouts/folder_copy.h"

#include "model/analysis/scan/scan.h"
#include "model/core/text.h"

#include <filesystem>

namespace ckpt::test {

void FolderCopy::remove(std::string_view name) const
{
    if (std::filesystem::remove_all(path(name)) == 0)
        throw std::runtime_error("There is no " + path(name));
}

void FolderCopy::cut(std::string_view name) const
{
    std::filesystem::resize_file(path(name), std::filesystem::file_size(path(name)) / 2);
}

void FolderCopy::write(std::string_view name, std::string_view text) const
{
    std::filesystem::create_directories(folderOf(path(name)));
    writeFile(path(name), asBytes(text));
}

void FolderCopy::replaceIn(std::string_view name, std::string_view from, std::string_view to) const
{
    std::string text(asText(readFile(path(name))));
    write(name, text.replace(text.find(from), from.size(), to));
}

void FolderCopy::take(std::string_view fixtureName, std::string_view name) const
{
    write(name, asText(readFile(fixture("folders/" + std::string(fixtureName)))));
}

Diagnosis judge(const Checkpoint& checkpoint)
{
    return diagnose(checkpoint, scanAll(checkpoint));
}

SharedCheckpoint exported(const FolderCopy& source, std::string_view name, ExportRequest request)
{
    request.target = source.beside(name);
    Export(source.open(), request).run();
    return openCheckpoint(request.target);
}

std::string refusalOf(const FolderCopy& source, std::string_view name, const ExportRequest& request)
try {
    exported(source, name, request);
    return {};
} catch (const Error& error) {
    return error.what();
}

std::string problemsIn(const Diagnosis& diagnosis)
{
    const Names codes = problemCodes(diagnosis.findings);
    const std::set<std::string> distinct(codes.begin(), codes.end());
    return join(Names(distinct.begin(), distinct.end()), " ");
}

} // namespace ckpt::test
