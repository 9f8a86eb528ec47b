#include "server/file_source.hpp"

#include <sys/stat.h>

#include <condition_variable>
#include <thread>

#include "platform/clock.hpp"
#include "platform/file.hpp"

namespace gpuscope::server {
namespace {

constexpr Duration look_period = 500ms;
/// Opening a long log takes seconds. If it keeps growing, the server rests this many times as long in between.
constexpr int rest_per_opening = 4;
/// After an opening that was quicker than this, it needs no rest.
constexpr Duration quick_opening = 100ms;

/// What the file system says of the served files.
struct FileState {
    std::vector<std::pair<dev_t, ino_t>> identities;
    std::vector<std::tuple<off_t, time_t, long>> contents;
    bool any_missing = false;

    explicit FileState(const std::vector<std::string>& paths) {
        for (const std::string& path : paths) {
            const std::size_t before = identities.size();
            add(path);
            for (const std::string& name : list_directory(path).value_or(std::vector<std::string>())) {
                if (name.ends_with(".gpuscope") && !name.starts_with('.')) {
                    add(std::string(path).append("/").append(name));
                }
            }
            any_missing = any_missing || (identities.size() == before && !path.starts_with("demo:"));
        }
    }

    bool operator==(const FileState&) const = default;

private:
    /// Only an ordinary file counts, because a pipe cannot be read twice.
    void add(const std::string& path) {
        if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
            identities.emplace_back(status.st_dev, status.st_ino);
            contents.emplace_back(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        }
    }
};

class FileSource : public Source {
public:
    FileSource(ServedFiles files, FileState state, std::vector<std::unique_ptr<Recording>> readers)
        : files_(std::move(files)), state_(std::move(state)),
          current_(recorded_source(files_.name, std::move(readers), subscribers_)),
          watcher_([this](const std::stop_token& stop) { keep_looking(stop); }) {}

    void stop() override {
        watcher_.request_stop();
        current()->stop();
    }
    [[nodiscard]] std::string name() const override { return files_.name; }
    BorrowedRecording borrow(Processes processes) override { return current()->borrow(processes); }
    Result<std::string> properties_json() override { return current()->properties_json(); }
    void subscribe(Subscriber subscriber) override { subscribers_.admit(std::move(subscriber)); }

    tl::expected<std::shared_ptr<Source>, Response> part(const Target& /*target*/) override {
        look();
        const std::scoped_lock lock(mutex_);
        if (failure_) {
            return tl::unexpected(error_response(Status::internal_error, *failure_));
        }
        return current_;
    }

private:
    std::shared_ptr<Source> current() {
        const std::scoped_lock lock(mutex_);
        return current_;
    }

    void keep_looking(const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any stopped;
        std::unique_lock lock(mutex);
        while (!stopped.wait_for(lock, stop, look_period, [&] { return stop.stop_requested(); })) {
            look();
        }
    }

    void look() {
        const std::scoped_lock one_at_a_time(look_mutex_);
        FileState state(files_.paths);
        const bool same_files = state.identities == state_.identities;
        // The readers of an unfinished recording follow it by themselves.
        if (state == state_ || state.any_missing ||
            (same_files && (now() < rest_until_ || (!failure_ && !subscribers_.is_complete())))) {
            return;
        }
        const Instant start = now();
        auto readers = files_.open();
        const Duration taken = now() - start;
        rest_until_ = now() + (taken > quick_opening ? rest_per_opening * taken : 0s);
        state_ = std::move(state);
        std::shared_ptr<Source> next =
            readers ? recorded_source(files_.name, std::move(*readers), subscribers_) : current();
        {
            const std::scoped_lock lock(mutex_);
            current_.swap(next);
            failure_ = readers ? std::nullopt : std::optional(readers.error());
        }
        subscribers_.tell_again();
    }

    const ServedFiles files_;
    FileSubscribers subscribers_;

    std::mutex look_mutex_; ///< for the next two
    FileState state_;       ///< just before they were last opened
    Instant rest_until_;

    std::mutex mutex_; ///< for the next two, which change only while both are held
    std::shared_ptr<Source> current_;
    std::optional<Failure> failure_; ///< why the files that are there now cannot be opened

    std::jthread watcher_;
};

} // namespace

Result<std::unique_ptr<Source>> file_source(ServedFiles files) {
    FileState state(files.paths);
    return files.open().map([&](auto readers) -> std::unique_ptr<Source> {
        return std::make_unique<FileSource>(std::move(files), std::move(state), std::move(readers));
    });
}

} // namespace gpuscope::server
