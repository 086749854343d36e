#include "model/formats/joblib/joblib_format.h"

#include "model/core/text.h"
#include "model/formats/joblib/pickle_stream.h"
#include "model/formats/pickle/pickle_format.h"
#include "model/formats/pytorch/pytorch_format.h"

namespace ckpt::joblib {
namespace {

/// A file whose first array comes late passes for a plain pickle here, and is read just the same.
bool recognises(const Input& input)
{
    const std::optional<Input> inside = decompressedStartOf(input);
    if (!inside)
        return contains(input.head(), "joblib.numpy_pickle") && pickle::format().recognises(input);
    // PyTorch's legacy container starts with a pickle too.
    return pickle::format().recognises(*inside) && !pytorch::format().recognises(*inside);
}

Format makeRow()
{
    Format row = pickle::format();
    row.name = "joblib";
    row.extensions = {".joblib"};
    row.recognises = recognises;
    return row;
}

} // namespace

const Format& format()
{
    static const Format row = makeRow();
    return row;
}

} // namespace ckpt::joblib
