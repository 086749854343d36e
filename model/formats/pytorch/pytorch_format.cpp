#include "model/formats/pytorch/pytorch_format.h"

#include "model/formats/python/editing.h"
#include "model/formats/pytorch/content_graph.h"
#include "model/formats/pytorch/legacy_file.h"
#include "model/formats/pytorch/torch_library.h"
#include "model/formats/pytorch/zip_file.h"

namespace ckpt::pytorch {
namespace {

WritePlan& addZip(WritePlan& plan, ZipLayout layout, SavedObjects saved)
{
    plan.size = saved.size();
    plan.files.push_back({.write = [layout = std::move(layout), saved = std::move(saved)](ByteSink& sink) {
        layout.write(sink, saved);
    }});
    return plan;
}

/// A file in either container, read into a builder.
class Reading {
public:
    Reading(const Input& input, CheckpointBuilder& builder, python::Origins* origins)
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
    }

    std::optional<WritePlan> edit(const python::Origins& origins, const Edits& edits)
    {
        if (m_source.byteOrder == std::endian::big && !edits.fills.empty())
            return std::nullopt; // A file has one byte order.
        std::optional<WritePlan> plan = python::applyEdits(*m_context, m_libraries, origins, edits);
        if (!plan)
            return std::nullopt;
        SavedObjects saved = SavedObjects::of(m_graph, *m_objects, *m_source.table);
        if (m_zip)
            return std::move(addZip(*plan, m_zip->layout, std::move(saved)));
        const SharedBytes file = LegacyFile::assemble(saved);
        plan->size = file->size();
        plan->files.push_back(PlannedFile::copyOf(file));
        return plan;
    }

private:
    void openLegacy(const SharedBytes& bytes, CheckpointBuilder& builder)
    {
        builder.setFormat({.id = "pytorch-legacy", .name = "PyTorch (legacy)"});
        LegacyFile& file =
            m_legacy.emplace(m_graph, python::Payload{bytes, ByteRange{0, bytes->size()}}, builder.stopToken());
        if (file.damage)
            builder.report(*file.damage);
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
    std::optional<LegacyFile> m_legacy;
    const pickle::Pickle* m_objects = nullptr;
    StorageSource m_source;
    python::Imports m_imports;
    std::optional<python::Context> m_context;
    std::optional<python::NumpyLibrary> m_numpy;
    std::optional<TorchLibrary> m_torch;
    python::Libraries m_libraries;
};

bool recognises(const Input& input)
{
    return LegacyFile::recognises(input.head()) || ZipFile::recognises(input);
}

void read(const Input& input, CheckpointBuilder& builder)
{
    const Reading reading(input, builder, nullptr);
}

std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    if (source.files().empty())
        return std::nullopt;
    CheckpointBuilder builder(source.path(), stop);
    python::Origins origins;
    return Reading(Input(source.files().front(), source.path()), builder, &origins).edit(origins, edits);
}

WritePlan write(const Checkpoint& content)
{
    WritePlan plan;
    Graph graph;
    StorageTable storages;
    Object& root = graphOf(content, graph, storages, plan);
    return std::move(addZip(plan, ZipLayout::usual(), SavedObjects::of(graph, {.root = &root}, storages)));
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "PyTorch",
                               .extensions = {".pt", ".pth", ".ckpt", ".bin"},
                               .recognises = recognises,
                               .read = read,
                               .edit = edit,
                               .write = write,
                               .writesDevices = true};
    return row;
}

} // namespace ckpt::pytorch
