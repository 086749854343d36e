#include "model/items/file/open_file.h"

#include "model/items/common/background_jobs.h"

#include <QTimer>

namespace ckpt {

OpenFile::OpenFile(std::string path, QObject* parent)
    : QObject(parent),
      m_document(backgroundJobs(), std::move(path),
                 {.opened = [this] { emit opened(); },
                  .scanned = [this](std::span<const TensorId> tensors) { emit scanned(tensors); },
                  .diagnosed = [this] { emit diagnosed(); },
                  .progressed = [this] { emit progressed(); },
                  .stateChanged = [this] { emit stateChanged(); }})
{
    auto* watch = new QTimer(this);
    connect(watch, &QTimer::timeout, this, [this] { m_document.checkForChanges(); });
    watch->start(std::chrono::seconds(1));
}

bool OpenFile::isReadable() const
{
    return m_document.state() != Document::State::Opening && m_document.state() != Document::State::ChangedOnDisk;
}

} // namespace ckpt
