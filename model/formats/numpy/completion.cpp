#include "model/formats/contract/twins.h"
#include "model/formats/contract/zip_members.h"
#include "model/formats/numpy/numpy_format.h"

namespace ckpt::numpy {

WritePlan completeNpz(const Twins& twins)
{
    // The values tell better than the archive: a member can fail its CRC, or lack only bytes that no value needs.
    std::map<std::string, bool> areValuesWhole;
    for (const NodeId id : twins.cut.children(rootNode)) {
        const Node& node = twins.cut.node(id);
        const bool isReadable =
            node.kind == NodeKind::Tensor && twins.cut.tensor(twins.cut.tensorAt(id)).status == TensorStatus::Ok;
        if (isReadable || twins.isLost(id))
            areValuesWhole[node.name.text + std::string(memberExtension)] = !twins.isLost(id);
    }
    std::vector<ZipMember> members = membersOf(twins.cutBytes, twins.stop);
    for (ZipMember& member : members) {
        if (const auto known = areValuesWhole.find(member.name); known != areValuesWhole.end())
            member.isWhole = known->second;
    }
    return planZip(completeMembers(twins, std::move(members), membersOf(twins.twinBytes(), twins.stop)));
}

} // namespace ckpt::numpy
