#include "model/formats/mxnet/mxnet_format.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/contract/twins.h"
#include "model/formats/mxnet/ndarray.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::mxnet {
namespace {

constexpr std::string_view signature("\x12\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 16);

/// The count is all that is known of the arrays after a cut, and a damaged count can be anything.
constexpr std::uint64_t mostUnseenArrays = 10'000;

/// The structure of a file, as far as it can be followed.
struct Params {
    std::uint64_t count = 0;
    std::vector<Record> records;
    std::vector<std::string> names;
    bool isList = false; ///< Saved without names.
    std::optional<Finding> damage;
    ByteRange tail; ///< What follows the last name.

    Params(const ByteSource& bytes, const std::stop_token& stop)
    {
        Cursor cursor(bytes);
        try {
            cursor.skip(signature.size());
            count = cursor.read<std::uint64_t>();
            while (records.size() < count) {
                throwIfCancelled(stop);
                cursor.seek(records.emplace_back(Record::read(cursor)).range.end());
                limits::nodes.enforce(records.size()); // A count past the limit is not enough: it may be damaged.
            }
            readNames(cursor);
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            damage = Finding::from(error);
            damage->extent = Extent{.range = {cursor.position(), 1}};
            if (error.kind() == ErrorKind::Truncated)
                damage = describeCut(bytes.size());
        }
    }

    /// Where the record after the first `position` ones starts.
    std::uint64_t offsetOf(std::size_t position) const
    {
        return position == 0 ? signature.size() + sizeof(count) : records[position - 1].range.end();
    }

    /// Each array states only its own size, so of those after the cut there is only their number.
    Finding describeCut(std::uint64_t size) const
    {
        const std::uint64_t unseen = count - records.size();
        const std::uint64_t lengths = sizeof(std::uint64_t) * (1 + (names.empty() ? 0 : count));
        Finding cut = Finding::cutShort(std::max(checkedAdd(offsetOf(records.size()), lengths), size + 1), size);
        if (unseen > 0)
            cut.message += " That is without the last " + counted(unseen, "array") + ", whose sizes are lost too.";
        return cut;
    }

    void readNames(Cursor& cursor)
    {
        const auto nameCount = cursor.read<std::uint64_t>();
        if (nameCount != 0 && nameCount != count)
            throw Error(ErrorKind::Malformed, "The file does not have as many names as arrays.");
        isList = nameCount == 0 && count > 0;
        while (names.size() < nameCount) {
            const auto size = cursor.read<std::uint64_t>();
            if (size > mebibyte)
                throw Error(ErrorKind::Malformed, "The length of a name is damaged.");
            names.push_back(cursor.readText(size));
        }
        tail = {cursor.position(), cursor.remaining()};

        // MXNet ignores what follows. But where zeros have replaced the end, they read as no names, or as empty ones.
        const auto isZeroed = [](const std::string& name) { return name.empty() || name.back() == '\0'; };
        const bool goesOnWithZeros = tail.size > 0 && cursor.peek(1).front() == std::byte{0};
        if (goesOnWithZeros ? isList || std::ranges::any_of(names, isZeroed)
                            : !names.empty() && names.back().ends_with('\0')) {
            isList = false;
            tail = {};
            names.erase(std::ranges::find_if(names, isZeroed), names.end());
            throw Error(ErrorKind::Malformed, "The end of the file, with the names, was overwritten with zeros.");
        }
    }

    /// The names come last, so they are the first thing that a cut takes.
    Segment nameOf(std::size_t position) const
    {
        if (position < names.size())
            return Segment::key(names[position]);
        return isList ? Segment::index(position)
                      : Segment{Segment::Kind::Invented, "array_" + std::to_string(position)};
    }
};

/// `arrays` holds one record for each of the `names`.
SharedBytes assemble(SharedBytes arrays, const std::vector<std::string>& names, bool withNames)
{
    auto out = std::make_shared<pickle::Splice>();
    out->appendText(signature);
    out->appendNumber<std::uint64_t>(names.size());
    out->append(std::move(arrays));
    out->appendNumber<std::uint64_t>(withNames ? names.size() : 0);
    for (const std::string& name : withNames ? std::span(names) : std::span<const std::string>()) {
        out->appendNumber<std::uint64_t>(name.size());
        out->appendText(name);
    }
    return out;
}

bool recognises(const Input& input)
{
    return input.head().size() >= sizeof(std::uint64_t) &&
           signature.starts_with(input.head().substr(0, signature.size()));
}

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({.id = "mxnet-params", .name = "MXNet parameters"});
    const Params params(*input.bytes, builder.stopToken());
    if (params.damage)
        builder.report(*params.damage);
    if (params.tail.size > 0)
        builder.report(trailingBytes(params.tail.offset, params.tail.end(), "MXNet"));
    if (!std::ranges::all_of(params.records,
                             [](const Record& each) { return !each.isSet || loadsInVersion1(each.values.dtype); }))
        builder.report({.code = FindingCode::WillNotLoad,
                        .message = "MXNet 1 cannot load the int16, uint16, uint32 or uint64 arrays in this file.",
                        .remedy = "Load it with MXNet 2, or export it to another format."});
    if (params.isList)
        builder.describeRoot(GroupKind::List);

    const python::Payload file = {input.bytes, ByteRange{0, input.bytes->size()}};
    for (std::size_t position = 0; position < params.records.size(); ++position) {
        const Record& record = params.records[position];
        if (record.isSet)
            builder.addName(rootNode, params.nameOf(position), record.addTo(builder, file));
        else
            builder.addValue(rootNode, params.nameOf(position), Value::none());
    }
    const std::uint64_t unseen = params.count - params.records.size();
    for (std::uint64_t i = 0; i < (unseen <= mostUnseenArrays ? unseen : 1); ++i)
        builder.addName(rootNode, params.nameOf(params.records.size() + i), builder.addLost(*params.damage));
}

std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    if (source.files().empty())
        return std::nullopt;
    const SharedBytes bytes = source.openFiles().front();
    const Params params(*bytes, stop);
    const bool isNumpyMode = std::ranges::any_of(params.records, &Record::hasNumpyShape);

    const auto arrays = std::make_shared<pickle::Splice>();
    std::vector<std::string> names;
    for (const NodeId id : source.children(rootNode)) {
        const Node& node = source.node(id);
        const std::string& name = edits.renames.contains(id) ? edits.renames.at(id) : node.name.text;
        const std::optional<TensorId> tensor =
            node.kind == NodeKind::Tensor ? std::optional(source.tensorAt(id)) : std::nullopt;
        const Placement target = edits.devices.targetOf(tensor ? source.placementOf(*tensor) : Placement::cpu());
        const bool isDropped = tensor && edits.drops.contains(*tensor);
        if (tensor && edits.fills.contains(*tensor))
            appendArray(*arrays, edits.fills.at(*tensor), target, isNumpyMode);
        else if (isDropped && params.isList)
            appendUnsetArray(*arrays, isNumpyMode);
        else if (!isDropped && node.row < params.records.size())
            params.records[node.row].copyTo(*arrays, bytes, target);
        else
            continue;
        names.push_back(name);
    }
    WritePlan plan;
    noteTrailingBytes(source, plan.notes);
    plan.setFile(assemble(arrays, names, !params.isList || !edits.renames.empty()));
    return plan;
}

WritePlan write(const Checkpoint& content)
{
    WritePlan plan;
    planDenseTensors(content, "MXNet", loadsInVersion1, plan);
    const std::vector<FlatTensor> tensors = flattenTensors(content, plan);
    const auto needsNumpyMode = [&](const FlatTensor& each) {
        return content.tensor(each.id).shape().empty() || content.tensor(each.id).elementCount() == 0;
    };
    const bool isNumpyMode = std::ranges::any_of(tensors, needsNumpyMode);
    if (isNumpyMode)
        plan.notes.emplace_back("There are scalars or empty arrays, so the file loads only in MXNet's NumPy mode.");
    if (std::ranges::count(content.subtree(), NodeKind::Value, [&](NodeId id) { return content.node(id).kind; }) > 0)
        plan.notes.emplace_back("MXNet's parameter files hold only arrays, so plain values are left out.");

    const auto arrays = std::make_shared<pickle::Splice>();
    std::vector<std::string> names;
    for (const FlatTensor& each : tensors) {
        appendArray(*arrays, TensorReader(content, each.id), content.placementOf(each.id), isNumpyMode);
        names.push_back(each.name);
    }
    plan.setFile(assemble(arrays, names, true));
    return plan;
}

/// Arrays have only their order, until the names at the end.
WritePlan complete(const Twins& twins)
{
    const Params cut(*twins.cutBytes, twins.stop);
    const Params twin(*twins.twinBytes(), twins.stop);
    if (cut.count != twin.count)
        twins.refuse("it has " + counted(twin.count, "array") + ", and the source " + groupDigits(cut.count));
    for (std::size_t i = 0; i < cut.records.size(); ++i) {
        if (cut.records[i].shape != twin.records[i].shape ||
            cut.records[i].values.dtype != twin.records[i].values.dtype)
            twins.refuse("its " + twin.nameOf(i).text +
                         " has another dtype or shape than the source's array in that place");
    }
    if (std::ranges::mismatch(cut.names, twin.names).in1 != cut.names.end())
        twins.refuse("its arrays have other names than the source's, or another order");

    const bool isLastCut = !cut.records.empty() && !twins.cutBytes->contains(cut.records.back().range);
    const std::size_t kept = cut.records.size() - (isLastCut ? 1 : 0);
    auto file = std::make_shared<pickle::Splice>();
    file->append(slice(twins.cutBytes, {0, cut.offsetOf(0)}));
    for (std::size_t i = 0; i < kept; ++i) {
        const bool isLost = twins.isLost(twins.cut.children(rootNode)[i]);
        const Params& side = isLost ? twin : cut;
        file->append(slice(isLost ? twins.twinBytes() : twins.cutBytes,
                           {side.offsetOf(i), side.offsetOf(i + 1) - side.offsetOf(i)}));
    }
    file->append(slice(twins.twinBytes(), {twin.offsetOf(kept), twin.tail.offset - twin.offsetOf(kept)}));
    return planBytes(file);
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "MXNet",
                               .extensions = {".params"},
                               .recognises = recognises,
                               .read = read,
                               .edit = edit,
                               .write = write,
                               .isFlat = true,
                               .writesDevices = true,
                               .complete = complete};
    return row;
}

} // namespace ckpt::mxnet
