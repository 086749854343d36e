#include "model/formats/pytorch/rank_share.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/python/library.h"
#include "model/io/checked.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ckpt::pytorch {
namespace {

bool isInstanceOf(const Object& object, std::string_view name)
{
    const std::string type = python::Instance::of(object).typeName;
    return type.starts_with("torch.") && type.ends_with("." + std::string(name));
}

/// A class with slots has its attributes in the second of two dictionaries.
const Object& attributeIn(const Object& state, std::string_view name)
{
    const Object& attributes = state.is(Kind::Tuple) ? state.item(1) : state;
    return attributes.entries().size() > 64 ? Object::missing() : attributes.get(name);
}

const Object& attributeOf(const Object& object, std::string_view name)
{
    return attributeIn(object.state(), name);
}

[[noreturn]] void refuseShare(const std::string& what)
{
    throw Error(ErrorKind::Unsupported, "These are split over ranks in a way that is not joined here: " + what + ".");
}

/// Indices along one axis of the whole tensor, in the order in which a rank keeps them.
class Indices {
public:
    struct Run {
        std::uint64_t first;
        std::uint64_t count;
    };

    explicit Indices(std::uint64_t length) { append({0, length}); }

    std::uint64_t size() const { return m_size; }
    std::span<const Run> runs() const { return m_runs; }

    void append(Run run)
    {
        m_size += run.count;
        if (!m_runs.empty() && m_runs.back().first + m_runs.back().count == run.first)
            m_runs.back().count += run.count;
        else if (run.count > 0)
            m_runs.push_back(run);
    }

    /// As torch.chunk cuts: all are as long as the first, but the last ones are short or empty.
    Indices chunk(std::uint64_t index, std::uint64_t chunks) const
    {
        const std::uint64_t length = m_size / chunks + (m_size % chunks > 0 ? 1 : 0);
        std::uint64_t toSkip = checkedMultiply(index, length);
        Indices taken(0);
        for (const Run run : m_runs) {
            const std::uint64_t skipped = std::min(toSkip, run.count);
            toSkip -= skipped;
            taken.append({run.first + skipped, std::min(run.count - skipped, length - taken.size())});
        }
        return taken;
    }

private:
    std::vector<Run> m_runs;
    std::uint64_t m_size = 0;
};

Shape shapeOfMesh(const Object& mesh)
{
    const Object& layout = attributeOf(mesh, "_layout");
    if (!layout.exists())
        return python::shapeIn(RebuildCall::of(rankTableOf(mesh)).argument(2));
    const Object& axes = attributeOf(layout, "axes");
    Shape shape;
    for (const Object* axis : (axes.exists() ? axes : attributeOf(layout, "shape")).items()) {
        const Object& sizes = axes.exists() ? attributeOf(*axis, "shape") : *axis;
        shape.push_back(sizes.isSequence() ? elementCount(python::shapeIn(sizes)) : python::countIn(sizes));
        limits::rank.enforce(shape.size());
    }
    return shape;
}

/// The axes of the mesh in the order in which their placements apply: from the left, unless `shard_order` says more.
Shape orderOfPlacements(const Object& spec, std::size_t meshAxes)
{
    Shape order;
    for (const Object* entry : attributeOf(spec, "shard_order").items()) {
        for (const std::uint64_t axis : python::shapeIn(entry->argument(1)))
            order.push_back(axis);
        limits::rank.enforce(order.size());
    }
    for (std::size_t axis = 0; axis < meshAxes; ++axis) {
        if (std::ranges::count(order, axis) == 0)
            order.push_back(axis);
    }
    if (order.size() != meshAxes)
        refuseShare("their order of sharding does not fit their mesh");
    return order;
}

void applyPlacement(const Object& placement, std::uint64_t place, std::uint64_t ranks, std::vector<Indices>& axes,
                    Graph& graph)
{
    if (isInstanceOf(placement, "Replicate"))
        return;
    const bool isStrided = isInstanceOf(placement, "_StridedShard");
    if (!isStrided && !isInstanceOf(placement, "Shard"))
        refuseShare("the placement " + printable(python::Instance::of(placement).typeName));
    const std::uint64_t axis = python::countIn(attributeOf(placement, "dim"));
    const std::uint64_t parts = isStrided ? python::countIn(attributeOf(placement, "split_factor")) : 1;
    if (axis >= axes.size() || place >= ranks)
        throw Error(ErrorKind::Malformed, "A DTensor's placement does not fit its shape or its mesh.");
    limits::ranks.enforce(parts);
    graph.charge(parts * axes[axis].runs().size());

    Indices share(0);
    for (std::uint64_t part = 0; part < parts; ++part) {
        const Indices own = axes[axis].chunk(part, parts).chunk(place, ranks);
        for (const Indices::Run run : own.runs())
            share.append(run);
    }
    axes[axis] = std::move(share);
}

std::vector<RankShare::Box> boxesOf(const Object& local, std::span<const Indices> axes, Graph& graph)
{
    std::vector<RankShare::Box> boxes = {{&local, {}, {}, {}, {}}};
    for (const Indices& axis : axes) {
        static constexpr std::array<Indices::Run, 1> nothing = {};
        const std::span<const Indices::Run> runs = axis.runs().empty() ? nothing : axis.runs();
        graph.charge(boxes.size() * (runs.size() - 1) * axes.size());
        for (const RankShare::Box& before : std::exchange(boxes, {})) {
            std::uint64_t localOffset = 0;
            for (const Indices::Run run : runs) {
                RankShare::Box& box = boxes.emplace_back(before);
                box.localShape.push_back(axis.size());
                box.localOffset.push_back(std::exchange(localOffset, localOffset + run.count));
                box.offset.push_back(run.first);
                box.shape.push_back(run.count);
            }
        }
    }
    return boxes;
}

std::uint32_t asRank(std::uint64_t number)
{
    limits::ranks.enforce(number);
    return static_cast<std::uint32_t>(number);
}

RankShare shareOfDTensor(const RebuildCall& call, Graph& graph)
{
    const Object& spec = attributeIn(*call.attributes, "_spec");
    const Object& mesh = attributeOf(spec, "mesh");
    const Object& placements = attributeOf(spec, "placements");
    const Object& root = attributeOf(mesh, "_root_mesh");
    const Object& coordinate = attributeOf(mesh, "_coordinate_on_dim");
    if (!attributeOf(mesh, "_layout").exists() && !rankTableOf(mesh).exists())
        refuseShare("their mesh is in an unknown form");
    const Shape meshShape = shapeOfMesh(mesh);

    RankShare share = {.rankCount = asRank(elementCount(rankTableOf(root).exists() ? shapeOfMesh(root) : meshShape))};
    share.rankCount = std::max(share.rankCount, 1U);
    if (coordinate.is(Kind::None)) // The rank is not in this tensor's mesh.
        return share;
    const Shape place = python::shapeIn(coordinate);
    if (place.size() != meshShape.size() || placements.items().size() != meshShape.size())
        throw Error(ErrorKind::Malformed, "A DTensor's placements do not fit its mesh.");

    std::vector<Indices> axes;
    for (const std::uint64_t length : python::shapeIn(call.argument(2)))
        axes.emplace_back(length);
    for (const std::uint64_t axis : orderOfPlacements(spec, meshShape.size()))
        applyPlacement(placements.item(axis), place[axis], meshShape[axis], axes, graph);
    share.boxes = boxesOf(attributeIn(*call.attributes, "_local_tensor"), axes, graph);

    const Object& rank = attributeOf(mesh, "_rank");
    const Strides strides = rowMajorStrides(meshShape);
    share.rank = asRank(rank.integer() ? python::countIn(rank)
                                       : std::inner_product(place.begin(), place.end(), strides.begin(), 0ULL));
    return share;
}

/// Its state is (local shards, metadata of all, process group, ...).
RankShare shareOfShardedTensor(const RebuildCall& call, Graph& graph)
{
    const Object& group = call.attributes->item(2);
    RankShare share = {.rank = asRank(python::countIn(attributeOf(group, "global_rank"))),
                       .rankCount = std::max(asRank(python::countIn(attributeOf(group, "global_world_size"))), 1U)};
    for (const Object* shard : call.attributes->item(0).items()) {
        graph.charge(1);
        const Object& metadata = attributeOf(*shard, "metadata");
        const Shape shape = python::shapeIn(attributeOf(metadata, "shard_sizes"));
        share.boxes.push_back({&attributeOf(*shard, "tensor"), shape, Shape(shape.size()),
                               python::shapeIn(attributeOf(metadata, "shard_offsets")), shape});
    }
    return share;
}

} // namespace

bool RankShare::isDeclaredBy(const RebuildCall& call)
{
    return call.form == RebuildCall::Form::Wrapper && (python::isFrom(call.argument(0), "torch", "DTensor") ||
                                                       python::isFrom(call.argument(0), "torch", "ShardedTensor"));
}

RankShare RankShare::of(const RebuildCall& call, Graph& graph)
{
    return call.argument(0).name() == "DTensor" ? shareOfDTensor(call, graph) : shareOfShardedTensor(call, graph);
}

const Object& rankTableOf(const Object& object)
{
    if (!object.state().exists() || !isInstanceOf(object, "DeviceMesh"))
        return Object::missing();
    const Object& table = attributeOf(object, "_rank_map");
    return table.exists() ? table : attributeOf(object, "mesh");
}

} // namespace ckpt::pytorch
