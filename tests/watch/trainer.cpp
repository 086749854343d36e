#include "tests/watch/trainer.h"

#include "tests/support/checkpoints.h"

namespace ckpt::test {

Bytes modelWith(float weight)
{
    CheckpointBuilder builder("model");
    addTensor(builder, rootNode, "body.weight", DType::Float32, {2}, bytesOf<float>({3, 4}));
    addTensor(builder, rootNode, "head.weight", DType::Float32, {2}, bytesOf<float>({weight, 0}));
    return carryOut(formatOf(*openFixture("python/base.safetensors"))->write(*std::move(builder).finish()));
}

Trainer::Trainer()
{
    m_shell.setWorkingDirectory(QString::fromStdString(folder()));
    m_shell.setProcessChannelMode(QProcess::ForwardedErrorChannel);
    m_shell.start(QStringLiteral("/bin/sh"), {});
}

Trainer::~Trainer()
{
    m_shell.closeWriteChannel();
    m_shell.waitForFinished();
}

void Trainer::run(const std::string& command)
{
    m_shell.write(QByteArray::fromStdString(command + "\necho $?\n"));
    while (!m_shell.canReadLine() && m_shell.waitForReadyRead(120'000)) {
    }
    if (m_shell.readLine() != "0\n")
        throw std::runtime_error("The trainer could not run: " + command);
}

std::string Trainer::stage(ByteSpan bytes)
{
    return "'" + m_stage.write(std::to_string(m_staged++), bytes) + "'";
}

} // namespace ckpt::test
