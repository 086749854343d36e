#pragma once

#include "tests/support/files.h"

#include <QProcess>

namespace ckpt::test {

/// A safetensors file in which "head.weight" is {weight, 0} and "body.weight" is always {3, 4}.
Bytes modelWith(float weight);

/// Another process, which writes a run's folder as it is told. It is a shell, so a file stays open between commands.
class Trainer {
public:
    Trainer();
    Trainer(const Trainer&) = delete;
    Trainer& operator=(const Trainer&) = delete;
    ~Trainer();

    std::string folder() const { return m_run.folder(); }
    std::string path(std::string_view name) const { return m_run.path(name); }

    /// Runs a command in the folder, and returns when it has ended. Throws if it failed.
    void run(const std::string& command);

    /// Puts bytes outside the folder, and returns their path for a command to use.
    std::string stage(ByteSpan bytes);

    void save(const std::string& name, ByteSpan bytes) { run("cat " + stage(bytes) + " > '" + name + "'"); }

private:
    Scratch m_run;
    Scratch m_stage;
    int m_staged = 0;
    QProcess m_shell;
};

} // namespace ckpt::test
