#pragma once

#include "model/document/job.h"
#include "model/gpu/client/machine.h"

#include <QAbstractListModel>

namespace ckpt {

/// This machine's GPUs, and the one that the user has chosen, which is remembered. Row N is cuda:N.
class DeviceList : public QAbstractListModel {
    Q_OBJECT

public:
    /// Starts looking.
    explicit DeviceList(QObject* parent = nullptr);

    /// Looks again, through another worker.
    void setWorker(gpu::WorkerOptions worker);
    const gpu::WorkerOptions& worker() const { return m_worker; }

    /// Looks again, and this time at the free memory too.
    void refresh() { search(gpu::FreeMemory::Measure); }

    /// Empty while it is not known.
    std::optional<int> gpuCount() const { return m_machine ? gpuCountOf(*m_machine) : std::nullopt; }

    /// Empty where there is none; `whyNone` then says why.
    std::optional<int> chosen() const;
    void choose(int index);
    QString whyNone() const;

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;

signals:
    void changed();

private:
    void search(gpu::FreeMemory freeMemory);
    void adopt(gpu::Machine machine);

    gpu::WorkerOptions m_worker;
    std::optional<gpu::Machine> m_machine;
    int m_wanted;
    Job m_searching;
};

} // namespace ckpt
