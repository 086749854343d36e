#include "model/remote/server/serve.h"

#include "model/engine/findings_so_far.h"
#include "model/engine/local_engine.h"
#include "model/jobs/event_queue.h"
#include "model/remote/protocol/codec.h"
#include "model/remote/protocol/messages.h"
#include "model/remote/server/packing.h"
#include "model/remote/server/raw_bytes.h"

#include <thread>

namespace ckpt::remote {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// No shell has seen the path, so "~" is still in it.
void expand(std::string& path)
{
    if (path.empty() || path == "~" || path.starts_with("~/"))
        path.replace(0, 1, homeFolder());
    else if (!isAbsolute(path))
        path = joinPath(homeFolder(), path); // A ".." stays, since it may follow a link.
}

template <typename Request>
void expandPaths(Request& request)
{
    if constexpr (std::is_same_v<Request, std::string>) {
        expand(request);
    } else if constexpr (std::is_same_v<Request, WatchRequest>) {
        expand(request.folder);
    } else if constexpr (std::is_same_v<Request, ReadFile::Request>) {
        expand(request.path);
    } else if constexpr (std::is_same_v<Request, ExportJobRequest>) {
        ExportRequest& options = request.options;
        for (std::string* path : {&options.target, &options.donor, &options.base, &options.form}) {
            if (!path->empty())
                expand(*path);
        }
    }
}

class Server {
public:
    Server(Duplex& client, const gpu::WorkerOptions& gpuWorker)
        : m_client(client), m_engine(makeLocalEngine(m_runner, gpuWorker))
    {
    }

    void run(ClientMessage first, const std::stop_token& stop)
    {
        const std::jthread reader([this, post = m_events.dispatcher()](const std::stop_token& ending) {
            const std::stop_callback interruption(ending, [this] { m_client.interrupt(); });
            ignoreDamage([&] {
                while (std::optional<ClientMessage> message = receiveMessage(m_client))
                    post([this, each = std::move(*message)]() mutable { handle(std::move(each)); });
            });
            post([this] { m_isOver = true; });
        });
        handle(std::move(first));
        while (!m_isOver && Clock::now() < m_deadline && m_events.runOneUntil(m_deadline, stop)) {
        }
        m_jobs.clear();
        m_runner.waitForAll(1min); // An export removes its unfinished file.
    }

private:
    void handle(ClientMessage message)
    {
        m_deadline = Clock::now() + Heartbeat::longestSilence;
        if (const auto* call = std::get_if<Call>(&message)) {
            const auto begin = [&](auto method) { m_jobs[call->number] = start(method, *call); };
            m_isOver = !withMethodAt(call->method, begin) || m_isOver;
        } else if (const auto* interrupt = std::get_if<Interrupt>(&message)) {
            if (m_jobs.contains(interrupt->number))
                m_jobs[interrupt->number].interrupt();
        } else if (const auto* close = std::get_if<Close>(&message)) {
            m_engine->close(close->checkpoint);
        } else if (auto* prioritize = std::get_if<Prioritize>(&message)) {
            m_engine->prioritize(prioritize->checkpoint, std::move(prioritize->tensors));
        }
    }

    template <typename Method>
    Job start(Method method, const Call& call)
    {
        auto request = wire::decode<typename Method::Request>(call.request);
        expandPaths(request);
        return work(method, std::move(request), call.number);
    }

    template <auto Member, typename Form>
    Job work(EngineCall<Member, Form> /*method*/, EngineCall<Member, Form>::Request request, std::uint64_t number)
    {
        return std::invoke(Member, *m_engine, std::move(request),
                           answering<typename EngineCall<Member, Form>::Result>(number));
    }

    Job work(TakeFingerprints /*method*/, CheckpointId id, std::uint64_t number)
    {
        return withCheckpoint(id, answering<TakeFingerprints::Sent>(number), surveyOf);
    }

    Job work(ReadStorage /*method*/, const ReadStorage::Request& request, std::uint64_t number)
    {
        return withCheckpoint(
            request.checkpoint, answering<Bytes>(number),
            [request](const auto& checkpoint, auto& /*task*/) { return readStorage(*checkpoint, request); });
    }

    Job work(ListFiles /*method*/, const std::string& path, std::uint64_t number)
    {
        return startTask(m_runner, answering<ListFiles::Sent>(number),
                         [path](auto& /*task*/) { return filesAt(path); });
    }

    Job work(ReadFile /*method*/, const ReadFile::Request& request, std::uint64_t number)
    {
        return startTask(m_runner, answering<Bytes>(number), [request](auto& /*task*/) { return readFile(request); });
    }

    template <typename Result, typename Work>
    Job withCheckpoint(CheckpointId id, const Receiver<Result>& receiver, Work use)
    {
        const SharedCheckpoint checkpoint = m_engine->find(id);
        if (!checkpoint)
            return refuse(m_runner, receiver, closedCheckpoint);
        return startTask(m_runner, receiver, [checkpoint, use](auto& task) { return use(checkpoint, task); });
    }

    template <typename Result>
    Receiver<Result> answering(std::uint64_t number)
    {
        const auto received = [this, number, saves = std::make_shared<SavesById>()](const Result& result) {
            Reply reply = {.isLast = !m_jobs[number].isRunning()};
            if constexpr (std::is_same_v<Result, WatchEvent>)
                reply.result = wire::encode(pack(result, *saves));
            else if constexpr (std::is_same_v<Result, SharedComparison>)
                reply.result = wire::encode(pack(*result));
            else
                reply.result = wire::encode(result);
            answer({number, std::move(reply)});
        };
        return {received, [this, number](const Failure& failure) { answer({number, failure}); }, progressOf(number)};
    }

    /// A thousand steps at most, so that the traffic does not grow with the size of the weights.
    ProgressCallback progressOf(std::uint64_t number)
    {
        return [this, number, lastStep = std::make_shared<int>(-1)](Progress progress) {
            if (const int step = static_cast<int>(1000 * progress.share()); std::exchange(*lastStep, step) != step)
                answer({number, progress});
        };
    }

    void answer(const Answer& content)
    {
        bool isLast = content.isLast();
        try {
            m_isOver = !sendAnswer(m_client, content) || m_isOver;
        } catch (const Error& tooLarge) {
            sendAnswer(m_client, {content.number, Failure::from(tooLarge)});
            isLast = true;
        }
        if (isLast)
            m_jobs.erase(content.number);
    }

    Duplex& m_client;
    EventQueue m_events;
    JobRunner m_runner{m_events.dispatcher(), ThreadPriority::Normal};
    std::unique_ptr<LocalEngine> m_engine;
    std::map<std::uint64_t, Job> m_jobs;
    Clock::time_point m_deadline;
    bool m_isOver = false;
};

} // namespace

std::vector<std::string> serve(Duplex& client, const std::stop_token& stop, const gpu::WorkerOptions& gpuWorker)
{
    const std::stop_callback interruption(stop, [&client] { client.interrupt(); });
    client.write(asBytes(greeting() + "\n"));
    std::optional<ClientMessage> first = receiveMessage(client);
    if (auto* launch = first ? std::get_if<Launch>(&*first) : nullptr)
        return std::move(launch->words);
    if (first)
        Server(client, gpuWorker).run(std::move(*first), stop);
    return {};
}

} // namespace ckpt::remote
