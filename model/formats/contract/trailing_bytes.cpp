#include "model/formats/contract/trailing_bytes.h"

#include "model/core/text.h"

namespace ckpt {

Finding trailingBytes(std::uint64_t end, std::uint64_t fileSize, std::string_view loader)
{
    return {.code = FindingCode::TrailingBytes,
            .message = "The file has " + counted(fileSize - end, "byte") + " after its end, which " +
                       std::string(loader) + " does not read.",
            .extent = Extent{.range = {end, fileSize - end}}};
}

void noteTrailingBytes(const Checkpoint& source, std::vector<std::string>& notes)
{
    for (const Finding& finding : source.findings()) {
        if (finding.code == FindingCode::TrailingBytes)
            notes.push_back(finding.message + " The new file is without those bytes.");
    }
}

} // namespace ckpt
