#include "model/codecs/pickle/salvage.h"

#include "model/codecs/pickle/opcodes.h"

#include <algorithm>

namespace ckpt::pickle {
namespace {

using Objects = Graph::Objects;

bool isKey(const Object& object)
{
    return object.isString() || object.is(Kind::Integer);
}

bool takesEntries(const Object& object)
{
    const std::string_view name = object.callee().name();
    return object.is(Kind::Dict) || name.ends_with("Dict") || name.ends_with("dict") || !object.entries().empty();
}

bool awaitsState(const Object& object)
{
    return object.is(Kind::Call) && !object.state().exists();
}

/// Folds the end of `run` where it is a single entry or a state on its way into the object before it.
bool foldTail(Graph& graph, std::vector<Object*>& run)
{
    const std::size_t size = run.size();
    if (size >= 3 && takesEntries(*run[size - 3]) && isKey(*run[size - 2])) {
        graph.insert(*run[size - 3], *run[size - 2], *run[size - 1]);
        run.resize(size - 2);
        return true;
    }
    if (size >= 2 && awaitsState(*run[size - 2]) && run.back()->is(Kind::Dict)) {
        graph.addState(*run[size - 2], *run.back());
        run.pop_back();
        return true;
    }
    return false;
}

/// The objects that `pending` was on its way to becoming.
std::vector<Object*> fold(Graph& graph, Objects pending)
{
    // A class or function on the stack is, but for rare cases, about to be called with all that follows it.
    const auto callee = std::ranges::find(pending, Kind::Global, &Object::kind);
    std::vector<Object*> run(pending.begin(), callee);
    const bool endsWithKey = run.size() >= 2 && isKey(*run.back()) && takesEntries(*run[run.size() - 2]);
    if (callee != pending.end() || endsWithKey)
        run.push_back(&graph.collection(Kind::Unfinished, {callee, pending.end()}));
    while (foldTail(graph, run)) {
    }
    return run;
}

Object& foldToOne(Graph& graph, Objects pending)
{
    const std::vector<Object*> run = fold(graph, pending);
    return run.size() == 1 ? *run.front() : graph.collection(run.empty() ? Kind::Unfinished : Kind::Tuple, run);
}

void addEntries(Graph& graph, Object& dictionary, Objects pending)
{
    // A value is whole if the next key follows it. Keys of other kinds show by being of the same kind.
    const auto startsPair = [&](std::size_t at) { return isKey(*pending[at]) || pending[at]->is(pending[0]->kind()); };
    for (; pending.size() > 2 && startsPair(2); pending = pending.subspan(2))
        graph.insert(dictionary, *pending[0], *pending[1]);
    if (!pending.empty() && !pending[0]->is(Kind::Global))
        graph.insert(dictionary, *pending[0], foldToOne(graph, pending.subspan(1)));
}

} // namespace

Object& salvage(Graph& graph, Objects left, std::span<const std::size_t> marks)
{
    std::vector<Object*> stack(left.begin(), left.end());
    for (; !marks.empty(); marks = marks.first(marks.size() - 1)) {
        const std::size_t height = marks.back();
        const std::size_t floor = marks.size() > 1 ? marks[marks.size() - 2] : 0;
        Object& owner = height > floor ? *stack[height - 1] : Object::missing();
        const std::vector<Object*> pending(stack.begin() + static_cast<std::ptrdiff_t>(height), stack.end());
        stack.resize(height);

        if (takesEntries(owner)) {
            addEntries(graph, owner, pending);
        } else if (owner.is(Kind::List) || owner.is(Kind::Set)) {
            for (Object* item : fold(graph, pending))
                graph.append(owner, *item);
        } else if (owner.is(Kind::NumberList) && owner.numbers()->layout().shape.front() % batchSize == 0) {
            owner.become(graph.collection(Kind::Unfinished)); // The mark began its next batch.
        } else if (awaitsState(owner)) {
            graph.addState(owner, graph.collection(Kind::Tuple, fold(graph, pending)));
        } else {
            stack.push_back(&graph.collection(Kind::Tuple, fold(graph, pending)));
        }
    }
    return foldToOne(graph, stack);
}

} // namespace ckpt::pickle
