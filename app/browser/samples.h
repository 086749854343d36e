#pragma once

#include "model/jobs/job.h"

#include <QAction>

#include <vector>

namespace ckpt {

/// The checkpoints that are built into the program. They are unpacked into the user's data folder, where an export
/// can be written beside them.
class Samples : public QObject {
    Q_OBJECT

public:
    explicit Samples(QObject* parent = nullptr);

    const QList<QAction*>& actions() const { return m_actions; }

signals:
    /// One file to open, or two to compare.
    void unpacked(const std::vector<std::string>& paths);
    void failed(const QString& reason);

private:
    void add(const char* name, const QIcon& icon, const QString& title, const QString& description,
             const QStringList& files);
    void unpack(const QStringList& files);

    QList<QAction*> m_actions;
    Job m_unpacking;
};

} // namespace ckpt
