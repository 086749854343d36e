#include "model/formats/contract/twins.h"
#include "model/formats/jld2/jld2_format.h"
#include "model/formats/jld2/writer.h"
#include "model/formats/julia/merger.h"

namespace ckpt::jld2 {
namespace {

using namespace julia;
using Variables = std::map<Address, Ref>; ///< Addresses rise in the order of saving.

/// Leaves out a variable that is also a part of an earlier one, since it has no place of its own in the order.
void dropParts(Variables& variables)
{
    std::unordered_set<const Object*> seen;
    for (auto variable = variables.begin(); variable != variables.end();) {
        if (!variable->second->isInterned && seen.contains(variable->second)) {
            variable = variables.erase(variable);
            continue;
        }
        for (Refs pending = {variable++->second}; !pending.empty();) {
            const Object* object = pending.back();
            pending.pop_back();
            if (seen.insert(object).second)
                pending.insert(pending.end(), object->items.begin(), object->items.end());
        }
    }
}

/// The file's variables, including those within groups.
Variables variablesOf(ParsedFile& file)
{
    Variables variables;
    std::set<Address> groups;
    for (std::vector<Address> pending = file.topLevel(); !pending.empty();) {
        const Address address = pending.back();
        pending.pop_back();
        if (Ref object = file.decoder().objectAt(address); object->kind != Kind::Group) {
            variables[address] = object;
        } else if (groups.insert(address).second) {
            for (const Link& link : file.decoder().records().headerAt(address).links) {
                if (link.target && link.name != typesGroupName)
                    pending.push_back(*link.target);
            }
        }
    }
    // Without its name, a type that was saved as a variable looks like one that describes another.
    std::erase_if(variables, [](const auto& each) { return each.second->kind == Kind::Type; });
    dropParts(variables);
    return variables;
}

/// The source's variables, under the addresses that they have in the twin.
Variables pairByOrder(const Twins& twins, ParsedFile& cut, ParsedFile& twin, Merger& merger)
{
    const Variables candidates = variablesOf(twin);
    Variables pairs;
    auto next = candidates.begin();
    for (const auto& [address, own] : variablesOf(cut)) {
        if (next != candidates.end() && merger.fits(own, next->second))
            pairs[next++->first] = own;
        else if (own->kind != Kind::Lost && !merger.isPlain(own)) // Those are parameters of a type that the cut took.
            twins.refuse("its variables are not those of the source, or were saved in another order");
    }
    return pairs;
}

/// The twin's group, with only the source's variables in it.
Ref nameVariables(const Variables& pairs, Address group, ParsedFile& twin, Graph& graph, std::size_t& depth)
{
    const NestingGuard guard(depth);
    Refs items;
    for (const Link& link : twin.decoder().records().headerAt(group).links) {
        if (!link.target || link.name == typesGroupName)
            continue;
        if (const auto own = pairs.find(*link.target); own != pairs.end())
            items.insert(items.end(), {graph.string(link.name), own->second});
        else if (twin.decoder().objectAt(*link.target)->kind == Kind::Group)
            items.insert(items.end(),
                         {graph.string(link.name), nameVariables(pairs, *link.target, twin, graph, depth)});
    }
    return graph.add({.kind = Kind::Group, .isPartial = true, .items = std::move(items)});
}

/// Whether the root group survives whole, and leads to all that matters.
bool keepsItsNames(ParsedFile& cut, Merger& merger)
{
    const Refs& variables = cut.contents().root->items;
    for (std::size_t i = 0; i + 1 < variables.size(); i += 2) {
        if (variables[i]->form == Form::Invented && !merger.isPlain(variables[i + 1]))
            return false;
    }
    return cut.rootAddress() && !cut.decoder().records().headerAt(*cut.rootAddress()).incomplete;
}

} // namespace

WritePlan complete(const Twins& twins)
{
    ParsedFile cut(twins.cutBytes, twins.stop);
    ParsedFile twin(twins.twinBytes(), twins.stop);
    Merger merger(twins, cut.contents(), twin.contents());

    Ref variables = cut.contents().root;
    if (std::size_t depth = 0; !keepsItsNames(cut, merger))
        variables = nameVariables(pairByOrder(twins, cut, twin, merger), twin.rootAddress().value(), twin,
                                  cut.contents().graph, depth);
    twin.contents().root = merger.merge(variables);

    WritePlan plan;
    planFile(twin.contents(), &twin, plan, &cut);
    return plan;
}

} // namespace ckpt::jld2
