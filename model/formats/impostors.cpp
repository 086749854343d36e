#include "model/formats/impostors.h"

namespace ckpt {

bool reportMangling(const Input& /*input*/, CheckpointBuilder& /*builder*/)
{
    return false;
}

void reportImpostor(const Input& input, CheckpointBuilder& builder)
{
    if (input.head().empty())
        builder.report({.code = FindingCode::EmptyFile, .message = "The file is empty."});
    else
        builder.report({.code = FindingCode::UnsupportedFormat, .message = "This is not a known checkpoint format."});
}

} // namespace ckpt
