#include "model/formats/torch_bundle/completion.h"

#include "model/core/text.h"
#include "model/formats/contract/zip_members.h"
#include "model/formats/torch_bundle/members.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

constexpr std::uint64_t largestNestedSave = 2 * gibibyte;

/// PyTorch names an archive's folder after its file, so the twin's may differ.
void moveIntoFolderOf(const std::vector<ZipMember>& own, std::vector<ZipMember>& twin)
{
    if (own.empty() || twin.empty())
        return;
    const std::size_t length = folderOf(twin.front().name).size();
    for (ZipMember& member : twin)
        member.name.replace(0, length, folderOf(own.front().name));
}

/// Where the cut took the names, the sizes of the storages are all that tells a twin from a stranger.
void requireSameStorages(const Twins& twins, const std::vector<ZipMember>& own, const std::vector<ZipMember>& twin)
{
    std::map<std::string_view, std::uint64_t> sizes;
    for (const ZipMember& member : twin)
        sizes[member.name] = member.bytes ? member.bytes->size() : 0;
    for (const ZipMember& member : own) {
        if (member.isWhole && isNumbered(member.name) && sizes[member.name] != member.bytes->size())
            twins.refuse("its storage " + printable(member.name) + " has another size");
    }
}

WritePlan completeArchive(const Twins& twins, const SharedBytes& cut, const SharedBytes& whole, bool mayNest)
{
    const std::vector<ZipMember> own = membersOf(cut, twins.stop);
    std::vector<ZipMember> twin = membersOf(whole, twins.stop);
    moveIntoFolderOf(own, twin);
    if (mayNest) // A nested save has its names before its storages.
        requireSameStorages(twins, own, twin);

    // A cut through a nested save leaves some of its tensors.
    const auto last = own.empty() ? twin.end() : std::ranges::find(twin, own.back().name, &ZipMember::name);
    if (mayNest && last != twin.end() && !own.back().isWhole && own.back().bytes &&
        (last->name.ends_with(".pth") || last->name.ends_with(".pt"))) {
        const WritePlan inner = completeArchive(twins, own.back().bytes, last->bytes, false);
        if (inner.size > largestNestedSave)
            twins.refuse("its " + last->name + " is too large to be joined in memory");
        MemorySink joined;
        inner.files.front().write(joined);
        *last = {last->name, inMemory(joined.take())};
    }
    return planZip(completeMembers(twins, own, twin));
}

} // namespace

WritePlan completeBundle(const Twins& twins)
{
    return completeArchive(twins, twins.cutBytes, twins.twinBytes(), true);
}

} // namespace ckpt::pytorch
