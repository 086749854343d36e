#pragma once

#include "model/formats/contract/format.h"

namespace ckpt {

using Editor = decltype(Format::edit);

/// What turns a file of one format into a file of the other with its objects intact: the format's own `edit` if the
/// two are one. Null where only `write` can do it, from the tree.
Editor editorFor(const Format& source, const Format& target);

} // namespace ckpt
