#include "model/layouts/gguf/block_count.h"

#include "model/core/text.h"
#include "model/layouts/assembly/branch.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace ckpt::layouts {

void checkBlockCount(CheckpointBuilder& builder)
{
    const Branch root(&builder.draft());
    const Branch keys = builder.draft().format().id == "gguf" ? root["__metadata__"] : Branch();
    const Value* architecture = keys["general.architecture"].value();
    const auto isDamage = [](const Finding& finding) { return finding.verdict() >= Verdict::Corrupt; };
    // An adapter or a draft head has only some of the layers, and one of Deci's can be empty.
    if (!architecture || keys["adapter.type"] || keys[architecture->text + ".nextn_predict_layers"] ||
        architecture->text == "deci" || std::ranges::any_of(builder.draft().findings(), isDamage))
        return;

    std::set<std::string> layers;
    for (const Branch& entry : root.children()) {
        if (entry.name().starts_with("blk."))
            layers.insert(entry.name().substr(4, entry.name().find('.', 4) - 4));
    }
    const std::string key = architecture->text + ".block_count";
    const std::uint64_t count = keys[key].count().value_or(0);
    std::vector<std::string> missing;
    for (std::uint64_t layer = 0; !layers.empty() && layer < std::min<std::uint64_t>(count, 10'000); ++layer) {
        if (!layers.contains(std::to_string(layer)))
            missing.push_back(std::to_string(layer));
    }
    if (!missing.empty()) {
        builder.report({FindingCode::ConfigMismatch,
                        fmt::format("{} is {}, and {} {} missing.", printable(key), count,
                                    missing.size() == 1 ? "layer " + missing.front() : "layers " + listInWords(missing),
                                    missing.size() == 1 ? "is" : "are"),
                        "Download or convert the model again."});
    }
}

} // namespace ckpt::layouts
