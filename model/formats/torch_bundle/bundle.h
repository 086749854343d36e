#pragma once

#include "model/formats/python/tree.h"
#include "model/formats/pytorch/torch_library.h"
#include "model/formats/torch_bundle/nested_save.h"

namespace ckpt::pytorch {

/// An archive that spreads one model over several members: pickles, whole `torch.save` files, JSON and bare values.
///
/// All of them become objects of one graph, with their storages in one table. The tree and the edits are then those of
/// any pickle, and a format has only to arrange the objects and to write its own members again.
class Bundle {
public:
    /// `origins` is null unless the archive is read to be edited.
    Bundle(const SharedBytes& file, zip::Loader loader, CheckpointBuilder& builder, python::Origins* origins);

    Members& members() { return m_members; }
    Graph& graph() { return m_graph; }
    CheckpointBuilder& builder() { return m_context.builder; }

    /// These give a missing object for a member that is absent or unreadable.
    Object& readJson(const std::string& name);
    Object& readSave(const std::string& name);

    /// `bytes` are the member `name`, or a part of it.
    pickle::Pickle readPickle(const std::string& name, const SharedBytes& bytes);

    /// Makes the member a storage, with its name as the key. Null if it is missing.
    StoredBytes* addStorage(const std::string& name);

    /// The call for a tensor whose values are the member `name`.
    Object& makeTensor(const std::string& name, const TensorView& view, const Placement& placement);

    /// Has the tree show `object` as something else.
    void present(const Object& object, python::Instance instance);

    /// A new object, which the tree shows so.
    Object& makeInstance(python::Instance instance);

    void buildTree(Object& root);

    /// What loading would import. With `onlyDangers`, for a loader that is not Python's, it is not listed.
    void reportImports(bool onlyDangers = false);

    /// The texts that the user put beside the model, which are the members below `folder`.
    void addExtraFiles(std::string_view folder);

    /// After the tree: the storages below `folder` whose descriptions damage has taken.
    void addNameless(std::string_view folder);

    /// For reading: it takes note of each device, and moves none.
    python::Relocate deviceRecorder();

    /// Carries out the edits on the graph, and writes the nested saves again. Empty if the archive has lost more than
    /// values, or has no place for a change.
    std::optional<WritePlan> applyEdits(const Edits& edits);

    /// Gives a storage that an edit has made a member of its own, whose name starts with `prefix`. Returns the name of
    /// the storage's member, whether it is new or not.
    std::string memberFor(const StorageRef& ref, const std::string& prefix);

    /// Call it last. It leaves out the storages that `memberFor` was not asked about.
    WritePlan planCopy(WritePlan plan);

private:
    class Presentation final : public python::Library {
    public:
        bool isTensor(const Object& /*object*/) const override { return false; }
        TensorId addTensor(Object& /*tensor*/) override { return {}; }
        void fill(Graph::Objects /*names*/, const TensorReader& /*values*/, const Placement& /*placement*/) override {}
        std::optional<python::Instance> instanceOf(const Object& object) const override;

        std::unordered_map<const Object*, python::Instance> instances;
    };

    /// One machine wrote all of it.
    std::endian byteOrder() const
    {
        return m_saves.empty() ? m_members.byteOrder() : m_saves.begin()->second.byteOrder();
    }

    Members m_members;
    Graph m_graph;
    python::Context m_context;
    python::Origins* m_origins;
    python::Imports m_imports;
    StorageTable m_storages;
    std::set<std::string> m_storageMembers;
    std::set<std::string> m_unusedMembers; ///< Of those, the ones that nothing in the copy refers to so far.
    std::map<std::string, NestedSave> m_saves;
    Presentation m_presentation;
    python::NumpyLibrary m_numpy;
    std::optional<TorchLibrary> m_torch;
    python::Libraries m_libraries;
};

/// Whether the edits leave every name and plain value as it is, which a model's code relies on.
bool keepsStructure(const Edits& edits);

/// `Format::read` and `Format::edit`, for a class that reads a bundle when it is made.
template <typename Model>
void readBundle(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat(Model::info);
    const Model model(input, builder, nullptr);
}

template <typename Model>
std::optional<WritePlan> editBundle(const Checkpoint& source, const Edits& edits, const std::stop_token& stop)
{
    if (source.files().empty())
        return std::nullopt;
    CheckpointBuilder builder(source.path(), stop);
    python::Origins origins;
    return Model(Input(source.openFiles().front(), source.path()), builder, &origins).edit(edits);
}

} // namespace ckpt::pytorch
