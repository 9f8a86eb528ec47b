#include "server/recorded_source.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/lists.hpp"
#include "platform/background.hpp"
#include "stats/series_overview.hpp"
#include "stats/series_reader.hpp"

namespace gpuscope::server {
namespace {

/// A recorder commits about once a second.
constexpr Duration follow_period = 500ms;
/// Enough to keep the threads evenly busy, and to stop soon when asked.
constexpr std::size_t overview_pieces = 32;

class ReaderPool {
public:
    explicit ReaderPool(std::vector<std::unique_ptr<Recording>> readers)
        : all_(std::move(readers)), free_(transformed(all_, [](const auto& reader) { return reader.get(); })) {}

    [[nodiscard]] std::size_t size() const { return all_.size(); }

    /// It has all that was recorded so far, or else reading it will tell why not.
    std::shared_ptr<Recording> borrow() {
        std::unique_lock lock(mutex_);
        returned_.wait(lock, [&] { return !free_.empty(); });
        Recording* const reader = free_.back();
        free_.pop_back();
        lock.unlock();
        std::ignore = reader->refresh();
        return {reader, [this](Recording* lent) { give_back(lent); }};
    }

private:
    void give_back(Recording* reader) {
        const std::scoped_lock lock(mutex_);
        free_.push_back(reader);
        returned_.notify_one();
    }

    std::vector<std::unique_ptr<Recording>> all_;
    std::mutex mutex_;
    std::condition_variable returned_;
    std::vector<Recording*> free_;
};

class RecordedSource : public Source {
public:
    RecordedSource(std::string name, std::vector<std::unique_ptr<Recording>> readers, FileSubscribers& subscribers)
        : name_(std::move(name)), subscribers_(subscribers), revision_(subscribers.begin(readers.front()->info())),
          overview_(readers.front()->info()), readers_(std::move(readers)),
          follower_([this](const std::stop_token& stop) { follow(stop); }) {}

    void stop() override { follower_.request_stop(); }

    [[nodiscard]] std::string name() const override { return name_; }
    BorrowedRecording borrow(Processes /*processes*/) override { return {readers_.borrow(), Instant()}; }

    std::optional<series::Table> from_overview(Instant from, Instant to, std::size_t points,
                                               const series::Choice& choice) override {
        std::unique_lock lock(mutex_);
        const auto suits = [&] { return state_ != State::broken && overview_.suits(from, to, points); };
        changed_.wait(lock, [&] { return state_ == State::whole || !suits(); });
        return suits() ? std::optional(overview_.resample(from, to, points, choice)) : std::nullopt;
    }

    Result<std::string> properties_json() override { return api::properties_json({*readers_.borrow()}); }

    void subscribe(Subscriber subscriber) override { subscribers_.admit(std::move(subscriber)); }

private:
    enum class State : std::uint8_t { reading, whole, broken };

    void follow(const std::stop_token& stop) {
        RecordingInfo info = readers_.borrow()->info();
        for (bool changed = true;;) {
            if (changed) {
                take_in(info, stop);
            }
            std::unique_lock lock(mutex_);
            if (info.complete || changed_.wait_for(lock, stop, follow_period, [&] { return stop.stop_requested(); })) {
                return;
            }
            lock.unlock();
            RecordingInfo fresh = readers_.borrow()->info();
            changed = fresh.end > info.end || (fresh.end == info.end && fresh.complete);
            info = changed ? std::move(fresh) : info;
        }
    }

    /// Brings the overview up to the recording's end, and then tells the subscribers.
    void take_in(const RecordingInfo& info, const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        if (state_ == State::broken) { // The failure may have passed, as a recorder's lock does.
            overview_ = series::Overview(info);
        }
        const std::vector<series::Axis> axes = overview_.extend(info.end, overview_pieces);
        state_ = State::reading;
        lock.unlock();
        const bool whole = read_pieces(axes, stop);
        lock.lock();
        state_ = whole ? State::whole : State::broken;
        changed_.notify_all();
        subscribers_.tell(revision_, info);
    }

    bool read_pieces(const std::vector<series::Axis>& axes, const std::stop_token& stop) {
        std::atomic<std::size_t> next = 0;
        std::atomic<bool> whole = true;
        const auto read = [&](Recording& reader) {
            for (std::size_t i = next++; i < axes.size() && whole; i = next++) {
                const auto piece = series::read_onto(reader, axes[i], series::Choice::all());
                const std::scoped_lock lock(mutex_);
                if (piece && !stop.stop_requested()) {
                    overview_.put(*piece);
                } else {
                    whole = false;
                }
            }
        };
        // Some readers are left for the page's first requests.
        const std::size_t threads =
            std::min({axes.size(), readers_.size() * 2 / 3, std::size_t{std::thread::hardware_concurrency()}});
        run_on_threads(threads, [&] { read(*readers_.borrow()); });
        return whole;
    }

    const std::string name_;
    FileSubscribers& subscribers_;
    const int revision_;

    std::mutex mutex_; ///< for the next three
    std::condition_variable_any changed_;
    series::Overview overview_;
    State state_ = State::reading;

    ReaderPool readers_;
    std::jthread follower_;
};

} // namespace

std::unique_ptr<Source> recorded_source(std::string name, std::vector<std::unique_ptr<Recording>> readers,
                                        FileSubscribers& subscribers) {
    return std::make_unique<RecordedSource>(std::move(name), std::move(readers), subscribers);
}

} // namespace gpuscope::server
