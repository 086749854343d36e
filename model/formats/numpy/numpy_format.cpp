#include "model/formats/numpy/numpy_format.h"

#include "model/codecs/zip/archive.h"
#include "model/codecs/zip/records.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/contract/zip_members.h"
#include "model/formats/numpy/array_header.h"

namespace ckpt::numpy {
namespace {

bool recognisesNpy(const Input& input)
{
    return input.head().starts_with(ArrayHeader::signature);
}

bool recognisesNpz(const Input& input)
{
    const std::string_view head = input.head();
    const bool isEmpty = head.size() == zip::endRecordSize && head.starts_with(zip::endRecordSignature);
    return isEmpty || zip::firstName(head).ends_with(memberExtension);
}

} // namespace

const Format& npyFormat()
{
    static const Format row = {.name = "NumPy array",
                               .extensions = {".npy"},
                               .recognises = recognisesNpy,
                               .read = readNpy,
                               .edit = copyIfUnchanged,
                               .write = writeNpy,
                               .holdsOneTensor = true,
                               .namesLieAmongValues = true};
    return row;
}

const Format& npzFormat()
{
    static const Format row = {.name = "NumPy archive",
                               .extensions = {".npz"},
                               .recognises = recognisesNpz,
                               .read = readNpz,
                               .edit = copyOrRepack,
                               .write = writeNpz,
                               .isFlat = true,
                               .complete = completeNpz};
    return row;
}

} // namespace ckpt::numpy
