#include "model/formats/julia/component_axes.h"

#include "model/codecs/julia/types.h"

namespace ckpt::julia {
namespace {

/// Elements of the flat vector, counted from 0.
struct ComponentRange {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
};

/// What an index or a range selects from `whole`.
std::optional<ComponentRange> select(ComponentRange whole, const Object* indices)
{
    const bool isRange = is(indices, Kind::Struct) && isType(indices->type, "Base.UnitRange");
    if (isRange && indices->items.size() != 2)
        return std::nullopt;
    const std::int64_t first = integerIn(isRange ? indices->items.front() : indices).value_or(0);
    const std::int64_t last = integerIn(isRange ? indices->items.back() : indices).value_or(0);
    if (first < 1 || last < first || std::cmp_greater(last, whole.count))
        return std::nullopt; // Layers without parameters have an empty range.
    return ComponentRange{whole.first + first - 1, static_cast<std::uint64_t>(last - first + 1)};
}

class Components {
public:
    Components(CheckpointBuilder& builder, TensorView vector) : m_builder(builder), m_vector(std::move(vector)) {}

    /// `map` is a NamedTuple of indices, ranges and ViewAxis{indices, map, axis} singletons.
    void addEach(NodeId parent, const Object* map, ComponentRange whole)
    {
        if (!isNamedTuple(map) || !map->hasFieldNames())
            return;
        for (std::size_t i = 0; i < map->items.size(); ++i) {
            const Object* entry = map->items[i];
            const Object* view = bareNameOf(entry->type) == "ViewAxis" ? entry->type : nullptr;
            const Object* indices = view ? parameterOf(view, 0) : entry;
            if (const std::optional<ComponentRange> range = select(whole, indices))
                add(parent, map->fields->names[i], view, *range, integerIn(indices).has_value());
        }
    }

private:
    void add(NodeId parent, const std::string& name, const Object* view, ComponentRange range, bool isScalar)
    {
        const Object* axis = parameterOf(view, 2);
        const Object* detail = parameterOf(axis, 0);
        if (bareNameOf(axis) == "Axis" && isNamedTuple(detail) && !detail->items.empty()) {
            addEach(m_builder.addGroup(parent, Segment::field(name), GroupKind::NamedTuple), detail, range);
            return;
        }
        Shape shape = isScalar ? Shape() : Shape{range.count};
        const std::optional<Shape> declared = is(detail, Kind::Tuple) ? shapeIn(detail->items) : std::nullopt;
        if (declared && elementCount(*declared) == range.count)
            shape = *declared;
        const std::uint64_t offset = range.first * sizeOf(m_vector.dtype);
        const TensorId part =
            m_builder.addTensor({.view = TensorView::columnMajor(m_vector.storage, m_vector.dtype, shape, offset)});
        m_builder.addName(parent, Segment::field(name), part, NodeRole::Part);
    }

    CheckpointBuilder& m_builder;
    TensorView m_vector;
};

} // namespace

void addComponents(CheckpointBuilder& builder, NodeId vector, Ref axis)
{
    const Checkpoint& draft = builder.draft();
    const Tensor& tensor = draft.tensor(draft.tensorAt(vector));
    const bool isReadable = tensor.status == TensorStatus::Ok && tensor.dtype() != DType::Unknown &&
                            draft.storage(tensor.view.storage).isWhole();
    if (isReadable && tensor.shape().size() == 1)
        Components(builder, tensor.view).addEach(vector, parameterOf(axis, 0), {0, tensor.elementCount()});
}

} // namespace ckpt::julia
