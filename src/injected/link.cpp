#include "injected/link.hpp"

#include <algorithm>
#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

namespace gpuscope::injected {
namespace {

constexpr Nanos timeout = second;
constexpr Nanos last_send_timeout = 200 * millisecond;
/// Rounds, not time: a job that was stopped together with its recorder goes on.
constexpr int most_unanswered = 50;
constexpr std::size_t most_unsent_bytes = std::size_t{16} << 20U;

} // namespace

Link::Link()
    : sums_path_(variable(trace::sums_variable)), edges_path_(variable(trace::edges_variable)),
      identity_(std::to_string(now()) + '.' + std::to_string(getpid()) + '\t' + std::to_string(getpid())),
      name_(program_invocation_short_name) {
    std::ranges::replace(name_, '\n', ' ');
}

void Link::send(const std::string& lines) {
    unsent_ += lines;
    if (unsent_.empty() || dead_) {
        return;
    }
    const int file = open(sums_path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) { // The job may only be short of descriptors for a moment.
        dead_ = errno == ENOENT || errno == EACCES || unsent_.size() > most_unsent_bytes;
        return;
    }
    // The first line break ends whatever another process could not finish.
    const std::string head = "\nprocess\t" + identity_ + '\t' + std::to_string(now()) + '\t' + name_ + '\n';
    const std::string round = head + unsent_;
    const ssize_t written = write(file, round.data(), round.size());
    close(file);
    if (written > std::ssize(head)) { // On a full disk, whole lines are not sent again.
        const std::size_t last_break = unsent_.rfind('\n', static_cast<std::size_t>(written) - head.size() - 1);
        unsent_.erase(0, last_break == std::string::npos ? 0 : last_break + 1);
    }
    dead_ = unsent_.size() > most_unsent_bytes;
}

Nanos Link::read_edges(ValueHistory& marks) {
    const int file = open(edges_path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        return 0;
    }
    trace::Answer answer;
    if (pread(file, &answer, sizeof answer, 0) != sizeof answer) {
        answer = {};
    }
    // The older half of the ring may be being overwritten.
    edges_read_ = std::max(edges_read_, answer.edges - std::min(answer.edges, trace::ring_size / 2));
    while (edges_read_ < answer.edges) {
        const std::uint64_t place = edges_read_ % trace::ring_size;
        std::vector<trace::Edge> edges(std::min(answer.edges - edges_read_, trace::ring_size - place));
        const std::size_t bytes = edges.size() * sizeof(trace::Edge);
        const auto offset = static_cast<off_t>(sizeof answer + (place * sizeof(trace::Edge)));
        if (pread(file, edges.data(), bytes, offset) != static_cast<ssize_t>(bytes)) {
            break;
        }
        for (const trace::Edge& edge : edges) {
            marks.change(edge.time, edge.marks);
        }
        edges_read_ += edges.size();
    }
    close(file);
    return answer.known_until;
}

void Link::fetch_marks(ValueHistory& marks, Latch& exiting) {
    const Nanos asked = now();
    send("ask\n");
    const auto limit = [&] { return asked + (!exiting.is_set() ? timeout : unanswered_ > 0 ? 0 : last_send_timeout); };
    for (Nanos rest = millisecond; !dead_ && now() < limit(); rest = std::min(rest * 2, 16 * millisecond)) {
        std::this_thread::sleep_for(std::chrono::nanoseconds(rest));
        if (read_edges(marks) >= asked) {
            unanswered_ = 0;
            return;
        }
    }
    dead_ = dead_ || ++unanswered_ > most_unanswered;
}

} // namespace gpuscope::injected
