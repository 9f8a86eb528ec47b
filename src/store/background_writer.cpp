#include "store/background_writer.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "store/relocator.hpp"

namespace gpuscope::store {
namespace {

/// About five hours of one GPU at 200 ms.
constexpr std::size_t most_queued_bytes = std::size_t{64} << 20U;
/// Sooner than the kernel would write some of the pages by itself, so that the disk holds a whole recording.
constexpr Duration sync_period = 15s;
constexpr Duration reader_retry = 200ms;
constexpr Duration failure_retry = 2s;
/// A disk is often full only until a job has removed its last checkpoint. A kill would lose what waits meanwhile.
constexpr Duration room_timeout = 10s;

} // namespace

struct BackgroundWriter::Shared : std::enable_shared_from_this<Shared> {
    explicit Shared(Writer opened) : writer(std::move(opened)), relocator(writer) {}

    /// Called with the mutex held, as is all that touches what follows it.
    [[nodiscard]] Status status() const {
        return {bytes == 0, bytes >= most_queued_bytes, refusal, gave_up, cut, path, moves};
    }

    std::optional<Writer::Refusal> commit(bool last) {
        std::optional<Writer::Refusal> outcome;
        do {
            outcome = relocator.restore_if_gone(last)
                          ? writer.commit(taken)
                          : Writer::Refusal{.cause = "it was removed, and no other folder can be written to"};
            if (!outcome || outcome->by_reader) {
                refused_since = never;
                break;
            }
            refused_since = std::min(refused_since, now());
        } while ((last || now() - refused_since >= room_timeout) && relocator.move_away(outcome->cause));
        return outcome;
    }

    void commit_waiting(std::unique_lock<std::mutex>& lock) {
        std::ranges::move(std::exchange(queue, {}), std::back_inserter(taken));
        const std::size_t taken_bytes = bytes;
        const bool last = finishing;
        lock.unlock();
        const bool is_cut = writer.is_cut();
        auto outcome = is_cut ? std::nullopt : commit(last);
        if (!outcome) {
            taken = std::vector<Batch>();
            sync_if_due();
        }
        lock.lock();
        bytes -= outcome ? 0 : taken_bytes;
        gave_up = last && outcome && !outcome->by_reader;
        refusal = std::move(outcome);
        cut = is_cut;
        path = writer.path();
        moves = relocator.moves();
        changed.notify_all();
    }

    void sync_if_due() {
        if (now() - synced_at >= sync_period && !syncing.exchange(true)) {
            synced_at = now();
            run_detached([self = shared_from_this()] {
                self->writer.sync();
                self->syncing = false;
            });
        }
    }

    void serve() {
        std::unique_lock lock(mutex);
        while (bytes > 0 || !closed) {
            changed.wait(lock, [&] { return bytes > 0 || closed; });
            if (bytes > 0) {
                commit_waiting(lock);
            }
            if (gave_up) {
                return;
            }
            if (refusal && (refusal->by_reader || !finishing)) {
                changed.wait_for(lock, refusal->by_reader ? reader_retry : failure_retry);
            }
        }
    }

    Writer writer;
    Relocator relocator;
    Instant refused_since = never;
    std::vector<Batch> taken;
    Instant synced_at = now();
    std::atomic<bool> syncing = false;

    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Batch> queue;
    std::size_t bytes = 0; ///< queued or taken
    std::optional<Writer::Refusal> refusal;
    bool finishing = false;
    bool gave_up = false;
    bool cut = false;
    std::string path = writer.path();
    std::vector<std::string> moves;
    bool closed = false;
    bool threaded = true;
};

BackgroundWriter::BackgroundWriter(Writer writer) : shared_(std::make_shared<Shared>(std::move(writer))) {
    run_detached([shared = shared_, caller = std::this_thread::get_id()] {
        if (std::this_thread::get_id() == caller) {
            shared->threaded = false; // The job has used up the user's threads.
        } else {
            shared->serve();
        }
    });
}

BackgroundWriter::~BackgroundWriter() {
    const std::scoped_lock lock(shared_->mutex);
    shared_->closed = shared_->finishing = true;
    shared_->changed.notify_all();
}

void BackgroundWriter::add(Batch batch) {
    std::unique_lock lock(shared_->mutex);
    shared_->bytes += batch.bytes() + sizeof batch;
    shared_->queue.push_back(std::move(batch));
    if (!shared_->threaded) {
        shared_->commit_waiting(lock);
    }
    shared_->changed.notify_all();
}

void BackgroundWriter::finish() {
    {
        const std::scoped_lock lock(shared_->mutex);
        shared_->finishing = true;
    }
    add({});
}

BackgroundWriter::Status BackgroundWriter::status() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->status();
}

BackgroundWriter::Status BackgroundWriter::wait(Duration timeout) const {
    std::unique_lock lock(shared_->mutex);
    shared_->changed.wait_for(lock, timeout, [&] { return shared_->bytes == 0 || shared_->gave_up; });
    return shared_->status();
}

} // namespace gpuscope::store
