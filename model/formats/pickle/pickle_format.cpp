#include "model/formats/pickle/pickle_format.h"

#include "model/codecs/pickle/array_wrapper.h"
#include "model/codecs/pickle/opcodes.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/joblib/pickle_stream.h"
#include "model/formats/mxnet/mxnet_library.h"
#include "model/formats/paddle/paddle_library.h"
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
constexpr FormatInfo joblibFile = {.id = "joblib", .name = "joblib"};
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

/// What is wrong with the file, given the damage of its last pickle.
std::optional<Finding> damageOfFile(const joblib::PickleStream& stream, std::optional<Finding> ofPickle)
{
    if (stream.compressor && ofPickle) {
        ofPickle->message.insert(0, "Once it is decompressed: ");
        ofPickle->extent.reset();
    }
    if (!stream.damage)
        return ofPickle;
    if (stream.damage->code != FindingCode::Truncated)
        return stream.damage;
    if (ofPickle) // Damage can also keep compressed data from ending, and then shows as noise.
        return ofPickle->code == FindingCode::Truncated ? stream.damage : ofPickle;
    Finding ofChecksum = *stream.damage;
    ofChecksum.cure = Cure::PlainExport;
    ofChecksum.remedy = "Every entry is there, and only the end of the compression is missing. Fetch the file again, "
                        "or export it.";
    return ofChecksum;
}

/// A file, read into a builder.
class ParsedFile {
public:
    ParsedFile(const SharedBytes& file, CheckpointBuilder& builder, python::Origins* origins)
        : m_stream(joblib::PickleStream::of(file, builder.stopToken())),
          m_pickles(readAll(m_graph, m_stream.bytes, builder.stopToken())),
          m_trailingBytes(
              slice(m_stream.bytes, {m_pickles.back().end, m_pickles.back().damage ? 0 : m_stream.bytes->size()})),
          m_context{*m_graph,
                    builder,
                    {m_stream.bytes, m_stream.compressor ? std::nullopt : std::optional<std::uint64_t>(0),
                     builder.stopToken()},
                    m_pickles.front().protocol,
                    damageOfFile(m_stream, m_pickles.back().damage)},
          m_numpy(m_context),
          m_mxnet(m_context)
    {
        reportTrailingBytes(builder);
        // A pickle of which nothing is left is damage, but no entry.
        if (m_pickles.size() > 1 && m_pickles.back().root->is(Kind::Unfinished))
            m_pickles.pop_back();
        python::spreadEntries(*m_graph);
        m_imports.collect(*m_graph);
        describeFormat(builder);
        if (m_context.damage)
            builder.report(*m_context.damage);

        m_libraries = {&m_torch.emplace(m_context, m_numpy, m_imports, pytorch::StorageSource()), &m_numpy, &m_mxnet};
        if (m_paddle)
            m_libraries.push_back(&*m_paddle);
        python::buildTree(m_context, m_libraries, root(), origins);
        m_torch->addUnreachedStorages();
        if (m_paddle)
            m_paddle->markNameTable();
        if (m_stream.damage && m_context.damage->code != FindingCode::Truncated) {
            for (const TensorId id : builder.draft().tensorIds())
                builder.report(*m_context.damage, id);
        }
        m_imports.report(builder);
    }

    std::optional<WritePlan> edit(const python::Origins& origins, const Edits& edits)
    {
        if (m_context.damage && m_context.damage->cure == Cure::PlainExport)
            m_context.damage.reset();
        std::optional<WritePlan> plan = python::applyEdits(m_context, m_libraries, origins, edits);
        if (!plan)
            return std::nullopt;
        if (m_paddle)
            m_paddle->updateNameTable();
        if (m_stream.compressor)
            plan->notes.emplace_back("The new file is not compressed. joblib.load takes it under any name.");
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
    void reportTrailingBytes(CheckpointBuilder& builder) const
    {
        if (m_stream.trailingBytes)
            builder.report(*m_stream.trailingBytes);
        if (m_trailingBytes->size() == 0)
            return;
        Finding note = trailingBytes(m_pickles.back().end, m_stream.bytes->size(), "pickle.load");
        if (m_stream.compressor)
            note.extent.reset();
        builder.report(std::move(note));
    }

    bool usesJoblibClass(std::string_view name) const
    {
        return std::ranges::any_of(m_graph->globals(), [&](const Object* each) { return isJoblibClass(*each, name); });
    }

    void describeFormat(CheckpointBuilder& builder)
    {
        if (usesJoblibClass("NDArrayWrapper") || usesJoblibClass("ZNDArrayWrapper")) {
            builder.setFormat(joblibFile);
            throw Error(ErrorKind::Unsupported, "This file is from a joblib before 0.10, which saved each array in a "
                                                "file of its own. Those that end in .npy can be opened by themselves.");
        }
        Object& first = *m_pickles.front().root;
        FormatInfo format = plainPickle;
        if (usesJoblibClass("NumpyArrayWrapper") || (m_stream.compressor && !m_stream.compressor->isProgram)) {
            format = joblibFile;
        } else if (m_imports.hasPackage("mxnet") || isStatelessOptimizer(first)) {
            format = mxnetStates;
        } else if (const auto ofPaddle = paddle::PaddleLibrary::formatOf(*m_graph, first, builder.draft().path())) {
            format = *ofPaddle;
            m_paddle.emplace(m_context, m_numpy, first);
        }
        format.checksumsValues = m_stream.compressor && m_stream.compressor->alwaysHasChecksum;
        builder.setFormat(format);
        builder.addProperty("Pickle protocol", m_context.protocol < 2 ? "0 or 1" : std::to_string(m_context.protocol));
        if (m_stream.compressor)
            builder.addProperty("Compression", std::string(m_stream.compressor->name));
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

    joblib::PickleStream m_stream;
    std::unique_ptr<Graph> m_graph;
    std::deque<Pickle> m_pickles;
    SharedBytes m_trailingBytes;
    python::Context m_context;
    python::Imports m_imports;
    python::NumpyLibrary m_numpy;
    mxnet::MxnetLibrary m_mxnet;
    std::optional<pytorch::TorchLibrary> m_torch;
    std::optional<paddle::PaddleLibrary> m_paddle;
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
    if (joblib::decompressedStartOf(Input(source.openFiles().front(), source.path()))) {
        if (std::optional<WritePlan> copy = copyIfUnchanged(source, edits, stop))
            return copy; // It stays compressed.
    }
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
                               .extensions = {".pkl", ".pickle", ".states", ".pdparams", ".pdopt"},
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
