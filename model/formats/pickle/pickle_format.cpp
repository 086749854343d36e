#include "model/formats/pickle/pickle_format.h"

#include "model/codecs/pickle/opcodes.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/mxnet/mxnet_library.h"
#include "model/formats/pickle/completion.h"
#include "model/formats/python/editing.h"
#include "model/formats/pytorch/modules.h"
#include "model/formats/pytorch/pytorch_format.h"
#include "model/formats/pytorch/torch_library.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::pickle {
namespace {

constexpr FormatInfo plainPickle = {.id = "pickle", .name = "Python pickle"};
constexpr FormatInfo mxnetStates = {
    .id = "mxnet-states", .name = "MXNet optimizer states", .holdsOptimizerState = true};

/// What MXNet saves for an optimizer that has no state, such as SGD without momentum.
bool isStatelessOptimizer(const Object& root)
{
    const auto isStateless = [](const Object::Entry& entry) {
        return entry.key->is(Kind::Integer) && entry.value->is(Kind::None);
    };
    return root.is(Kind::Dict) && !root.entries().empty() && std::ranges::all_of(root.entries(), isStateless);
}

/// A file, read into a builder.
class ParsedFile {
public:
    ParsedFile(const SharedBytes& bytes, CheckpointBuilder& builder, python::Origins* origins)
        : m_pickles(readAll(m_graph, bytes, builder.stopToken())),
          m_trailingBytes(slice(bytes, {m_pickles.back().end, m_pickles.back().damage ? 0 : bytes->size()})),
          m_context{
              *m_graph, builder, {bytes, 0, builder.stopToken()}, m_pickles.front().protocol, m_pickles.back().damage},
          m_numpy(m_context),
          m_mxnet(m_context)
    {
        if (m_trailingBytes->size() > 0)
            builder.report(trailingBytes(m_pickles.back().end, bytes->size(), "pickle.load"));
        // A pickle of which nothing is left is damage, but no entry.
        if (m_pickles.size() > 1 && m_pickles.back().root->is(Kind::Unfinished))
            m_pickles.pop_back();
        python::spreadEntries(*m_graph);
        m_imports.collect(*m_graph);
        describeFormat(builder);
        if (m_context.damage)
            builder.report(*m_context.damage);

        m_libraries = {&m_torch.emplace(m_context, m_numpy, m_imports, pytorch::StorageSource()), &m_numpy, &m_mxnet};
        python::buildTree(m_context, m_libraries, root(), origins);
        m_torch->addUnreachedStorages();
        m_imports.report(builder);
    }

    std::optional<WritePlan> edit(const python::Origins& origins, const Edits& edits)
    {
        std::optional<WritePlan> plan = python::applyEdits(m_context, m_libraries, origins, edits);
        if (!plan)
            return std::nullopt;
        auto out = std::make_shared<Splice>();
        writeAll(*out, m_pickles);
        out->append(m_trailingBytes); // The script that wrote them may read them too.
        plan->setFile(out);
        return plan;
    }

    WritePlan rewrite(const python::Origins& origins, const Extract& extract)
    {
        return pytorch::rewrite(extract, m_context, m_libraries, origins);
    }

private:
    void describeFormat(CheckpointBuilder& builder) const
    {
        if (m_imports.hasPackage("joblib.numpy_pickle") || m_imports.hasPackage("sklearn.externals.joblib")) {
            builder.setFormat({.id = "joblib", .name = "joblib"});
            throw Error(ErrorKind::Unsupported, "This is a joblib file, which keeps its arrays outside the pickle's "
                                                "opcodes and is not read here.");
        }
        if (m_imports.hasPackage("mxnet") || isStatelessOptimizer(*m_pickles.front().root))
            builder.setFormat(mxnetStates);
        builder.addProperty("Pickle protocol", m_context.protocol < 2 ? "0 or 1" : std::to_string(m_context.protocol));
    }

    Object& root()
    {
        if (m_pickles.size() == 1)
            return *m_pickles.front().root;
        Object& all = m_graph->collection(Kind::List);
        for (const Pickle& each : m_pickles)
            m_graph->append(all, *each.root);
        return all;
    }

    std::unique_ptr<Graph> m_graph;
    std::deque<Pickle> m_pickles;
    SharedBytes m_trailingBytes;
    python::Context m_context;
    python::Imports m_imports;
    python::NumpyLibrary m_numpy;
    mxnet::MxnetLibrary m_mxnet;
    std::optional<pytorch::TorchLibrary> m_torch;
    python::Libraries m_libraries;
};

/// Protocols 0 and 1 have no signature, and most letters are opcodes. So the head must decode as a pickler's work.
bool recognises(const Input& input)
{
    const std::string_view head = input.head();
    Graph graph;
    const Pickle trial = read(graph, slice(input.bytes, {0, head.size()}));
    const bool isCut = trial.damage && trial.damage->code == FindingCode::Truncated;
    if (head.size() >= 2 && static_cast<Opcode>(head[0]) == Opcode::Proto)
        return head[1] >= 2 && head[1] <= highestProtocol && (!trial.damage || isCut || trial.opcodeCount >= 4);
    if (trial.damage)
        return trial.usesMemo && trial.opcodeCount >= (isCut ? 4U : 16U);
    const bool isStructured =
        trial.root->kind() >= Kind::Tuple && !trial.root->is(Kind::Global) && !trial.root->is(Kind::PersistentId);
    return isStructured && (trial.usesMemo || (trial.opcodeCount >= 4 && trial.end == input.bytes->size()));
}

void readFile(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat(plainPickle);
    const ParsedFile file(input.bytes, builder, nullptr);
}

std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    if (source.files().empty())
        return std::nullopt;
    CheckpointBuilder builder(source.path(), stop);
    python::Origins origins;
    return ParsedFile(source.openFiles().front(), builder, &origins).edit(origins, edits);
}

WritePlan rewrite(const Extract& extract, const std::stop_token& stop)
{
    CheckpointBuilder builder(extract.source.path(), stop);
    python::Origins origins;
    return ParsedFile(extract.source.openFiles().front(), builder, &origins).rewrite(origins, extract);
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "Pickle",
                               .extensions = {".pkl", ".pickle", ".states"},
                               .recognises = recognises,
                               .read = readFile,
                               .edit = edit,
                               .writesDevices = true,
                               .rewrite = rewrite,
                               .rewritesAs = pytorch::format,
                               .obstacleIn = pytorch::obstacleIn,
                               .complete = complete};
    return row;
}

} // namespace ckpt::pickle
