#include "model/layouts/tensorflow/bundles.h"

#include <algorithm>

/// A folder with the graph, saved_model.pb, and a bundle in variables/.
namespace ckpt::layouts {
namespace {

constexpr const char* graphName = "saved_model.pb";
constexpr const char* textGraphName = "saved_model.pbtxt";
constexpr const char* variablesName = "variables";

/// Beside variables, a smaller constant is a shape or a setting of the graph. A larger one may be a frozen weight.
constexpr std::uint64_t fewestElementsOfWeight = 256;

bool isGraphName(std::string_view name)
{
    return name == graphName || name == textGraphName;
}

std::vector<Save> findSavedModel(const Listing& listing)
{
    std::vector<Save> saves = saveOfFiles(listing, isGraphName);
    if (!saves.empty() && listing.hasFolder(variablesName))
        saves.front().folders = {variablesName};
    return saves;
}

bool holdsWeight(const Checkpoint& graph, NodeId top)
{
    return std::ranges::any_of(graph.subtree(top), [&](NodeId id) {
        return graph.node(id).kind == NodeKind::Tensor &&
               graph.tensor(graph.tensorAt(id)).elementCount() >= fewestElementsOfWeight;
    });
}

void addConstants(Part& graph, const Place& place, Assembly& assembly)
{
    const Checkpoint& content = *graph.content;
    if (assembly.draft().tensorIds().size() == 0) {
        assembly.graft(graph, rootNode, place.parent);
    } else if (holdsWeight(content, rootNode)) {
        assembly.graft(graph, rootNode, assembly.group(place.parent, Segment::key(graphName)), [&](NodeId id) {
            return holdsWeight(content, id) ? std::optional(TreeCopier::Changes()) : std::nullopt;
        });
    }
}

void readSavedModel(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("tensorflow-savedmodel", "TensorFlow SavedModel", ".pt");
    const Place variables = place.inFolder(variablesName);
    const bool isText = save.files.front() == textGraphName;
    Part graph = isText ? Part{place.nameOf(textGraphName)} : assembly.open(place, graphName);
    const bool isFrozen =
        graph.content && std::ranges::count(graph.content->properties(), "Variable nodes", &Property::name) == 0;
    if (!isFrozen || !assembly.list(variables).files().empty())
        addBundle(variables, "variables.index", assembly);

    if (isText) {
        assembly.report(place, {FindingCode::NotLoaded, "The graph is text, which is not read."});
    } else if (!graph.content) {
        assembly.report(place, *graph.failure);
    } else {
        addConstants(graph, place, assembly);
        assembly.adoptFindings(graph);
    }
    assembly.recipe().parts.push_back(std::move(graph));
}

} // namespace

constexpr Layout savedModelLayout = {findSavedModel, readSavedModel, isGraphName};

} // namespace ckpt::layouts
