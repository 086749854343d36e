#include "app/browser/samples.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "views/parts/make_action.h"
#include "views/theme/icons.h"

#include <QDir>
#include <QSaveFile>
#include <QStandardPaths>

// A static library's resources are linked only if something names them, and from outside any namespace.
static void linkSamples()
{
    Q_INIT_RESOURCE(samples);
}

namespace ckpt {
namespace {

QByteArray contentsOf(const QString& path)
{
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

std::string unpackInto(const QDir& folder, const QString& name)
{
    const QString path = folder.filePath(name);
    const QByteArray contents = contentsOf(QStringLiteral(":/samples/") + name);
    // A copy that is right stays untouched, or a tab that shows it would say that it has changed.
    if (contentsOf(path) != contents) {
        QSaveFile file(path);
        folder.mkpath(QStringLiteral("."));
        if (!file.open(QIODevice::WriteOnly) || file.write(contents) != contents.size() || !file.commit())
            throw Error(ErrorKind::System,
                        Samples::tr("Cannot write %1: %2.").arg(path, file.errorString()).toStdString());
    }
    return pathFromQString(path);
}

} // namespace

Samples::Samples(QObject* parent) : QObject(parent)
{
    linkSamples();
    add("lostSample", iconOf(Tone::Bad), tr("Weights that were lost"),
        tr("A Flux model, saved straight from the GPU. The file holds only addresses."), {"saved_from_gpu.jld2"});
    add("taggedSample", iconOf(Tone::Warning), tr("Stuck on cuda:2"),
        tr("A PyTorch training state that asks for a third GPU. One click moves it to the CPU."),
        {"trained_on_cuda2.pt"});
    add("epochsSample", iconOf(Glyph::Compare), tr("Two epochs"),
        tr("The same model, earlier and later. See which layers changed, and by how much."),
        {"earlier_epoch.jld2", "later_epoch.jld2"});
}

void Samples::add(const char* name, const QIcon& icon, const QString& title, const QString& description,
                  const QStringList& files)
{
    QAction* action = makeAction(this, name, title, {}, description);
    action->setIcon(icon);
    connect(action, &QAction::triggered, this, [this, files] { unpack(files); });
    m_actions << action;
}

void Samples::unpack(const QStringList& files)
{
    const QString folder = QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) +
                           QStringLiteral("/checkpoint-browser/samples");
    m_unpacking = backgroundJobs().start(
        [folder, files](const JobContext&) {
            std::vector<std::string> paths;
            for (const QString& name : files)
                paths.push_back(unpackInto(folder, name));
            return paths;
        },
        [this](const std::vector<std::string>& paths) { emit unpacked(paths); },
        [this](const Error& error) { emit failed(toQString(error.what())); });
}

} // namespace ckpt
