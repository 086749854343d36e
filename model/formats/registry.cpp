#include "model/formats/registry.h"

#include "model/formats/archive/archive_format.h"
#include "model/formats/bson/bson_format.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/contract/side_files.h"
#include "model/formats/empty_weights.h"
#include "model/formats/extensions.h"
#include "model/formats/flax/flax_format.h"
#include "model/formats/gguf/gguf_format.h"
#include "model/formats/hdf5/hdf5_format.h"
#include "model/formats/impostors/impostors.h"
#include "model/formats/jld2/jld2_format.h"
#include "model/formats/jls/jls_format.h"
#include "model/formats/joblib/joblib_format.h"
#include "model/formats/julia_translation/translation.h"
#include "model/formats/mxnet/mxnet_format.h"
#include "model/formats/numpy/numpy_format.h"
#include "model/formats/onnx/onnx_format.h"
#include "model/formats/pickle/pickle_format.h"
#include "model/formats/pytorch/pytorch_format.h"
#include "model/formats/safetensors/safetensors_format.h"
#include "model/formats/stable_baselines/stable_baselines_format.h"
#include "model/formats/tensorflow/tensorflow_format.h"
#include "model/formats/tflite/tflite_format.h"
#include "model/formats/torch_export/torch_export_format.h"
#include "model/formats/torchscript/torchscript_format.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt {
namespace {

void report(CheckpointBuilder& builder, impostors::Diagnosis diagnosis)
{
    if (diagnosis.format)
        builder.setFormat(*diagnosis.format);
    builder.report(std::move(diagnosis.finding));
}

/// Whether the tree was thrown away or never begun, whatever a reader can find in the file. An editor reads the file
/// again, and would meet tensors that the tree lacks.
bool isSetAside(const Checkpoint& checkpoint)
{
    const auto overrulesReader = [](const Finding& finding) {
        return finding.verdict() == Verdict::Unsupported || finding.code == FindingCode::TextMangled;
    };
    return checkpoint.children(rootNode).empty() && std::ranges::any_of(checkpoint.findings(), overrulesReader);
}

bool failedToRead(const Checkpoint& draft)
{
    const auto isFailure = [](const Finding& finding) { return finding.verdict() >= Verdict::Corrupt; };
    for (const StorageId id : draft.storageIds()) {
        if (draft.storage(id).bytes && !draft.storage(id).isWhole())
            return true; // The builder reports these only at the end.
    }
    return std::ranges::any_of(draft.findings(), isFailure);
}

bool isOnlyCopied(const Format& format)
{
    return !format.write && !format.complete && (format.edit == copyIfUnchanged || format.edit == copyIfAlone);
}

/// Adds to the builder's format what only the table knows.
void describeFormat(CheckpointBuilder& builder, const Format* format)
{
    FormatInfo info = builder.draft().format();
    info.hasWriter = format && format->write;
    const std::string_view keepsMost = ".pt"; // Of the formats that we write.
    if (format && info.conversionExtension.empty() && isOnlyCopied(*format))
        info.conversionExtension = keepsMost;
    const bool isCut = std::ranges::count(builder.draft().findings(), FindingCode::Truncated, &Finding::code) > 0;
    if (format && format->complete && isCut)
        info.conversionExtension = {}; // A twin makes it whole in its own format.
    info.rebuildExtension = info.hasWriter || !info.conversionExtension.empty() ? "" : keepsMost;
    info.compoundExtension = compoundExtensionOf(builder.draft().path());
    builder.setFormat(info);
}

void readInto(CheckpointBuilder& builder, const Input& input)
{
    const Format* format = nullptr;
    attempt(builder, [&] {
        if (format = formatOf(input); format)
            format->read(input, builder);
        else
            report(builder, impostors::diagnoseUnrecognised(input, formatOf));
        reportEmptyWeights(builder);
    });
    describeFormat(builder, format);
    if (!failedToRead(builder.draft()))
        return;
    if (std::optional<impostors::Diagnosis> mangling = impostors::diagnoseMangling(input)) {
        builder.discardContent(); // Values that survive look plausible, and are wrong.
        report(builder, std::move(*mangling));
    } else if (std::ranges::any_of(builder.draft().findings(), mayHaveTakenEntries)) {
        attempt(builder, [&] {
            if (std::optional<Finding> zeros = impostors::diagnoseZeroEnd(input))
                builder.report(std::move(*zeros));
        });
    }
}

} // namespace

std::span<const Format* const> allFormats()
{
    // Formats with a signature come before those that must be guessed from their structure.
    static const std::vector<const Format*> formats = {
        &jld2::format(),
        &hdf5::jldFormat(),
        &hdf5::format(),
        &torchscript::format(),
        &torch_export::format(),
        &pytorch::format(),
        &stable_baselines::format(),
        &mxnet::format(),
        &hdf5::kerasFormat(),
        &numpy::npzFormat(),
        &numpy::npyFormat(),
        &gguf::format(),
        &jls::format(),
        &tflite::format(),
        &bson::format(),
        &safetensors::format(),
        &joblib::format(),
        &pickle::format(),
        &flax::format(),
        &tensorflow::checkpointFormat(),
        &tensorflow::graphFormat(),
        &onnx::format(),
        &archive::format(),
    };
    return formats;
}

const Format* formatOf(const Input& input)
{
    const auto recognises = [&](const Format* format) { return format->recognises && format->recognises(input); };
    const auto match = std::ranges::find_if(allFormats(), recognises);
    if (match != allFormats().end())
        return *match;
    return hdf5::followsLargeUserBlock(input) ? &hdf5::format() : nullptr;
}

const Format* formatOf(const Checkpoint& checkpoint)
{
    if (checkpoint.files().empty() || checkpoint.composition() || isSetAside(checkpoint))
        return nullptr;
    const SharedFile& file = checkpoint.openFiles().front();
    return formatOf(Input(file, file->path()));
}

void attempt(CheckpointBuilder& builder, const std::function<void()>& read)
{
    const auto giveUp = [&](const Error& error) {
        if (error.kind() == ErrorKind::Cancelled)
            throw error;
        if (!error.isDamage() && error.kind() != ErrorKind::WorkerFailed)
            builder.discardContent();
        builder.report(Finding::from(error));
    };
    try {
        read();
    } catch (const Error& error) {
        giveUp(error);
    } catch (const std::bad_alloc&) {
        giveUp(Error(ErrorKind::System, "There is not enough memory to read " + builder.draft().path() + "."));
    }
}

void readFile(CheckpointBuilder& builder, const std::string& path)
{
    const auto file = std::make_shared<const File>(path);
    builder.addFile(file);
    readInto(builder, Input(file, path));
    file->throwIfChanged();
}

SharedCheckpoint openFile(const std::string& path, const std::stop_token& stop)
{
    CheckpointBuilder builder(path, stop);
    attempt(builder, [&] { readFile(builder, path); });
    return std::move(builder).finish();
}

SharedCheckpoint readCheckpoint(const Input& input, const std::stop_token& stop)
{
    CheckpointBuilder builder(input.path, stop);
    attempt(builder, [&] { readInto(builder, input); });
    return std::move(builder).finish();
}

Editor editorFor(const Format& source, const Format& target)
{
    if (&source == &jld2::format() && &target == &bson::format())
        return julia::jld2ToBson;
    if (&source == &bson::format() && &target == &jld2::format())
        return julia::bsonToJld2;
    if (&source == &jls::format() && &target == &jld2::format())
        return julia::jlsToJld2;
    return &source == &target ? source.edit : nullptr;
}

} // namespace ckpt
