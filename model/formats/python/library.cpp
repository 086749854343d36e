#include "model/formats/python/library.h"

#include "model/core/limits.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::python {

Finding Context::causeOf(const Error& error) const
{
    if (error.kind() == ErrorKind::Unsupported)
        return {.code = FindingCode::UnsupportedTensor, .message = error.what()};
    if (!error.isDamage())
        throw error;
    return damage.value_or(Finding{.code = FindingCode::Malformed, .message = error.what()});
}

Library* ownerOf(const Libraries& libraries, const Object& object)
{
    if (object.kind() <= Kind::Global)
        return nullptr;
    const auto owner = std::ranges::find_if(libraries, [&](const Library* each) { return each->isTensor(object); });
    return owner == libraries.end() ? nullptr : *owner;
}

void relocateAll(Graph& graph, const Libraries& libraries, const Relocate& relocate)
{
    // Objects that a library adds during the loop already have the new device, so they are not visited.
    for (std::size_t index = 0, count = graph.size(); index < count; ++index) {
        if (graph[index].kind() <= Kind::Global)
            continue;
        // Looking into an object searches its state, which any number of objects may share.
        if (graph[index].state().isShared())
            graph.charge(graph[index].state().entries().size());
        for (Library* library : libraries)
            library->relocate(graph[index], relocate);
    }
}

std::uint64_t countIn(const Object& number)
{
    if (!number.is(Kind::Integer))
        throw Error(ErrorKind::Malformed, "A tensor's size or offset is not a number.");
    return checkedUnsigned(*number.integer());
}

Shape shapeIn(const Object& sequence)
{
    const Object& numbers = sequence.callee().text() == "torch.Size" ? sequence.argument(0) : sequence;
    if (!numbers.isSequence())
        throw Error(ErrorKind::Malformed, "A tensor's shape is not a list of numbers.");
    limits::rank.enforce(numbers.items().size());
    Shape shape;
    for (const Object* number : numbers.items())
        shape.push_back(countIn(*number));
    return shape;
}

} // namespace ckpt::python
