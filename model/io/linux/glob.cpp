#include "model/io/glob.h"

#include <fnmatch.h>

namespace ckpt {

bool matchesGlob(const std::string& glob, const std::string& text)
{
    return glob == text || ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

} // namespace ckpt
