#include "model/formats/pytorch/pytorch_format.h"

#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/python/editing.h"
#include "model/formats/pytorch/content_graph.h"
#include "model/formats/pytorch/default_loader.h"
#include "model/formats/pytorch/legacy_file.h"
#include "model/formats/pytorch/legacy_stream.h"
#include "model/formats/pytorch/modules.h"
#include "model/formats/pytorch/torch_library.h"
#include "model/formats/pytorch/zip_file.h"

namespace ckpt::pytorch {
namespace {

void addZip(WritePlan& plan, ZipLayout layout, SavedObjects saved)
{
    plan.size = saved.size();
    plan.files.push_back({.write = [layout = std::move(layout), saved = std::move(saved)](ByteSink& sink) {
        layout.write(sink, saved);
    }});
}

WritePlan writeZip(const Checkpoint& content, Graph& graph, Originals* originals)
{
    WritePlan plan = {.formatName = format().name}; // The source may be TorchScript, under the same extension.
    StorageTable storages;
    Object& root = graphOf(content, originals, graph, storages, plan);
    addZip(plan, ZipLayout::usual(), SavedObjects::of({.root = &root}, storages));
    return plan;
}

/// A file in either container, read into a builder.
class ParsedFile {
public:
    ParsedFile(const Input& input, CheckpointBuilder& builder, python::Origins* origins)
    {
        if (LegacyFile::recognises(input.head()))
            openLegacy(input.bytes, builder);
        else
            openZip(input.bytes, builder);
        python::Context& context = *m_context;
        context.protocol = m_objects->protocol;
        context.damage = m_objects->damage;
        if (context.damage)
            builder.report(*context.damage);
        builder.addProperty("Pickle protocol", std::to_string(m_objects->protocol));

        python::spreadEntries(m_graph);
        m_imports.collect(m_graph);
        m_libraries = {&m_torch.emplace(context, m_numpy.emplace(context), m_imports, m_source), &*m_numpy};
        python::buildTree(context, m_libraries, *m_objects->root, origins);
        m_torch->addUnreachedStorages();
        m_imports.report(builder);
        m_refusal = refusalOf(m_graph, *m_objects, packaging());
        if (m_refusal)
            builder.report(m_refusal->asFinding(m_graph, builder.draft()));
    }

    std::optional<WritePlan> edit(const python::Origins& origins, const Edits& edits)
    {
        if (m_source.byteOrder == std::endian::big && !edits.fills.empty())
            return std::nullopt; // A file has one byte order.
        std::optional<WritePlan> plan = python::applyEdits(*m_context, m_libraries, origins, edits);
        if (!plan)
            return std::nullopt;
        noteTrailingBytes(m_context->builder.draft(), plan->notes);
        m_context->builder.discardContent(); // The tree has served, and writing the pickle needs the room.
        // Zip archives cannot be loaded one after the other from one file, so a stream keeps its container.
        if (packaging() == Packaging::LegacyStream)
            plan->setFile(m_legacy->assemble());
        else
            planZip(*plan);
        return plan;
    }

    WritePlan rewrite(const python::Origins& origins, const Extract& extract)
    {
        m_context->builder.discardContent(); // The extract's source is the same tree.
        return pytorch::rewrite(extract, *m_context, m_libraries, origins);
    }

private:
    Packaging packaging() const
    {
        if (m_zip)
            return Packaging::Zip;
        return m_legacy->isOneSave() ? Packaging::Legacy : Packaging::LegacyStream;
    }

    void planZip(WritePlan& plan)
    {
        if (m_legacy) {
            LegacyFile::convertForZip(m_graph);
            plan.formatName = "PyTorch";
            plan.notes.emplace_back("The new file is a zip archive, as from PyTorch 1.6 on, since torch.load now "
                                    "refuses the older container by default.");
        }
        pickle::Pickle objects = *m_objects;
        if (m_refusal && m_refusal->isFixedByExport) {
            respellInProtocol2(m_graph);
            objects.protocol = 2;
        }
        addZip(plan, m_zip ? m_zip->layout : ZipLayout::usual(), SavedObjects::of(objects, *m_source.table));
    }

    void openLegacy(const SharedBytes& bytes, CheckpointBuilder& builder)
    {
        builder.setFormat({.id = "pytorch-legacy", .name = "PyTorch (legacy)"});
        LegacyStream& file =
            m_legacy.emplace(m_graph, python::Payload{bytes, ByteRange{0, bytes->size()}}, builder.stopToken());
        if (file.damage)
            builder.report(*file.damage);
        if (file.strayBytes)
            builder.report(*file.strayBytes);
        m_objects = &file.objects;
        m_source = {&file.storages, Container::Legacy, std::endian::little, file.damage};
        m_context.emplace(python::Context{m_graph, builder, {bytes, 0, builder.stopToken()}});
    }

    void openZip(const SharedBytes& bytes, CheckpointBuilder& builder)
    {
        ZipFile& file = m_zip.emplace(m_graph, bytes, builder);
        m_objects = &file.objects;
        m_source = {&file.storages, Container::Zip, file.byteOrder, file.damage};
        m_context.emplace(
            python::Context{m_graph, builder, {file.objectBytes, file.objectOffset, builder.stopToken()}});
    }

    Graph m_graph;
    std::optional<ZipFile> m_zip;
    std::optional<LegacyStream> m_legacy;
    const pickle::Pickle* m_objects = nullptr;
    StorageSource m_source;
    python::Imports m_imports;
    std::optional<python::Context> m_context;
    std::optional<python::NumpyLibrary> m_numpy;
    std::optional<TorchLibrary> m_torch;
    python::Libraries m_libraries;
    std::optional<LoaderRefusal> m_refusal;
};

bool recognises(const Input& input)
{
    return LegacyFile::recognises(input.head()) || ZipFile::recognises(input);
}

void read(const Input& input, CheckpointBuilder& builder)
{
    const ParsedFile file(input, builder, nullptr);
}

std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    if (source.files().empty())
        return std::nullopt;
    CheckpointBuilder builder(source.path(), stop);
    python::Origins origins;
    return ParsedFile(Input(source.openFiles().front(), source.path()), builder, &origins).edit(origins, edits);
}

WritePlan write(const Checkpoint& content)
{
    Graph graph;
    return writeZip(content, graph, nullptr);
}

WritePlan rewriteFile(const Extract& extract, const std::stop_token& stop)
{
    const Checkpoint& source = extract.source;
    CheckpointBuilder builder(source.path(), stop);
    python::Origins origins;
    return ParsedFile(Input(source.openFiles().front(), source.path()), builder, &origins).rewrite(origins, extract);
}

} // namespace

WritePlan rewrite(const Extract& extract, python::Context& context, const python::Libraries& libraries,
                  const python::Origins& origins)
{
    Graph graph;
    Originals originals(extract, origins, graph, context, libraries);
    return writeZip(extract.content, graph, &originals);
}

const Format& format()
{
    static const Format row = {.name = "PyTorch",
                               .extensions = {".pt", ".pth", ".ckpt", ".bin"},
                               .recognises = recognises,
                               .read = read,
                               .edit = edit,
                               .write = write,
                               .writesDevices = true,
                               .rewrite = rewriteFile,
                               .rewritesAs = format,
                               .obstacleIn = obstacleIn};
    return row;
}

} // namespace ckpt::pytorch
