#include "model/formats/contract/plain_copy.h"

#include <algorithm>

namespace ckpt {

bool mayHaveTakenEntries(const Finding& finding)
{
    return finding.verdict() == Verdict::Corrupt && finding.cure != Cure::PlainExport;
}

bool changesNothing(const Checkpoint& source, const Edits& edits)
{
    const auto moves = [&](const Placement& device) { return edits.devices.moves(device); };
    return edits.onlyMovesDevices() && std::ranges::none_of(source.devices(), moves) && !source.files().empty();
}

std::optional<WritePlan> copyIfUnchanged(const Checkpoint& source, const Edits& edits, const std::stop_token& /*stop*/)
{
    const auto needsMending = [](const Finding& finding) {
        return finding.verdict() >= Verdict::Corrupt || finding.cure == Cure::PlainExport;
    };
    if (!changesNothing(source, edits) || std::ranges::any_of(source.findings(), needsMending))
        return std::nullopt;
    const SharedFile file = source.openFiles().front();
    return WritePlan{.files = {PlannedFile::copyOf(file)}, .size = file->size()};
}

} // namespace ckpt
