#pragma once

#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/scan/scan.h"
#include "model/document/job.h"

namespace ckpt {

/// An open checkpoint: its snapshot, what is known of its values, and the jobs that find out more.
///
/// It lives on the runner's home thread, where every observer is called. No member touches the disk or waits.
class Document {
public:
    enum class State {
        Opening, ///< There is no checkpoint yet.
        Scanning,
        Stopped, ///< The scan was cancelled or failed, and can be resumed.
        Finished,
        ChangedOnDisk, ///< The figures are those of the file as it was. Nothing more may be read until `reload`.
    };

    /// Any of these may be empty.
    struct Observers {
        std::function<void()> opened{}; ///< There is a new checkpoint, and all earlier ids are void.
        std::function<void(std::span<const TensorId>)> scanned{};
        std::function<void()> diagnosed{};
        std::function<void()> progressed{};
        std::function<void()> stateChanged{};
    };

    /// Of the histogram that each tensor's result has.
    static constexpr std::size_t thumbnailBins = 24;

    /// Starts opening. Whatever is wrong with the path arrives as a checkpoint with findings.
    Document(JobRunner& runner, std::string path, Observers observers);
    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;
    ~Document();

    const std::string& path() const { return m_path; }
    State state() const { return m_state; }
    Progress progress() const { return m_progress; }

    /// Null until the first `opened`. While reloading, these three still describe the old file.
    const SharedCheckpoint& checkpoint() const { return m_contents->checkpoint; }
    const ScanResults& results() const { return m_contents->results; }
    const Diagnosis& diagnosis() const { return m_contents->diagnosis; }

    /// The selected tensor, then the visible ones: they are scanned first.
    void prefer(std::vector<TensorId> tensors);

    /// Globs, as for `diagnose`.
    const std::vector<std::string>& ignored() const { return m_ignored; }
    void setIgnored(std::vector<std::string> globs);

    /// Reads the file again and takes its SHA-256, as every later reload will.
    void checkDigest(std::optional<KnownDigest> expected);
    bool isDigestWanted() const { return m_scanOptions.sha256; }

    void cancelScan();
    void resumeScan();
    void reload();

    /// Looks at the file in the background. Call it every second or two, since NFS sends no notifications.
    void checkForChanges();

private:
    struct Contents {
        SharedCheckpoint checkpoint{};
        ScanResults results{};
        Diagnosis diagnosis{};
    };

    /// What the scanning thread and this one share.
    struct Wishes;

    void setState(State state);
    void adopt(Contents contents);
    void startScan();
    void showProgress(Progress progress);
    void receive(ScanUpdate update);
    void fail(const Error& error);
    void rediagnose();

    JobRunner& m_runner;
    std::string m_path;
    Observers m_observers;
    ScanOptions m_scanOptions = {.bins = thumbnailBins};
    std::vector<std::string> m_ignored;
    State m_state = State::Opening;
    Progress m_progress;
    std::shared_ptr<Contents> m_contents;
    std::shared_ptr<Wishes> m_wishes;
    bool m_diagnosisIsStale = false;
    Job m_reading;
    Job m_diagnosing;
    Job m_watching;
};

} // namespace ckpt
