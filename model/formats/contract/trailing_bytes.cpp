#include "model/formats/contract/trailing_bytes.h"

namespace ckpt {

void noteTrailingBytes(const Checkpoint& source, std::vector<std::string>& notes)
{
    for (const Finding& finding : source.findings()) {
        if (finding.code == FindingCode::TrailingBytes)
            notes.push_back(finding.message + " The new file is without those bytes.");
    }
}

} // namespace ckpt
