#include "model/formats/pytorch/zip_layout.h"

#include "model/codecs/zip/writer.h"

#include <algorithm>

namespace ckpt::pytorch {

ZipLayout ZipLayout::usual()
{
    ZipLayout layout = {.folder = "archive/"};
    layout.addText(".format_version", "1", true);
    layout.addText(alignmentName, std::to_string(layout.alignment), true);
    layout.addText("byteorder", "little", true);
    layout.addText("version", "3\n", false);
    return layout;
}

void ZipLayout::addText(std::string_view name, std::string_view text, bool precedesStorages)
{
    records.push_back({std::string(name), textInMemory(text), precedesStorages});
}

void ZipLayout::write(ByteSink& sink, const SavedObjects& saved) const
{
    zip::Writer archive(sink, alignment);
    const auto addRecords = [&](bool precedeStorages) {
        for (const Record& record : records) {
            if (record.precedesStorages == precedeStorages)
                archive.add(folder + record.name, *record.bytes);
        }
    };
    archive.add(folder + std::string(pickleName), *saved.pickle);
    addRecords(true);

    // PyTorch looks up the first storage's offset and can compute the rest, so only that one may have more padding.
    const auto isLarge = [](const SavedObjects::Record& record) { return record.bytes->size() >= mebibyte; };
    if (std::ranges::any_of(saved.records, isLarge))
        archive.placeNextLike(*saved.records.front().bytes);
    for (const SavedObjects::Record& record : saved.records)
        archive.add(folder + std::string(storagePrefix) + record.key, *record.bytes, record.crc32);
    addRecords(false);
    archive.finish();
}

} // namespace ckpt::pytorch
