#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <sys/types.h>

#include "base/failure.hpp"
#include "base/time.hpp"
#include "platform/file.hpp"

namespace gpuscope {

/// One end of a socket that carries whole messages. Several threads may use it at once.
class Channel {
public:
    static constexpr std::size_t largest_message = std::size_t{192} * 1024;

    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

    /// False once the other end is gone. The descriptor `passed`, if there is one, travels with the message.
    [[nodiscard]] bool send(std::string_view message, int passed = -1) const;
    /// Waits for a message; none once the other end is gone. The view lasts until this thread's next call.
    [[nodiscard]] std::optional<std::string_view> receive(Descriptor* passed = nullptr) const;
    /// Waits until `receive` would not block, or `timeout` has passed.
    [[nodiscard]] bool ready_within(Duration timeout) const;
    [[nodiscard]] int fd() const { return socket_.get(); }

private:
    Descriptor socket_;
};

/// This executable, run again to talk to the driver. A thread that is stuck in the kernel keeps its
/// process from exiting, so the calls that can stick are made in one that we can walk away from.
/// It has none of our streams, is outside our terminal's process group, and dies with the thread
/// that started it.
class Helper {
public:
    enum class Group : std::uint8_t { own, ours };

    /// `role` becomes the helper's argv[0] and its name in `ps`. It starts with every signal blocked: a batch
    /// system warns all of a job's processes, and ours must outlast the job.
    static Result<Helper> start(const char* role, Group group = Group::own);

    Helper(Helper&& other) noexcept : pid_(std::exchange(other.pid_, 0)), channel_(std::move(other.channel_)) {}
    Helper& operator=(Helper&& other) noexcept;
    /// Kills it without waiting; `collect_helpers` does the rest.
    ~Helper();

    [[nodiscard]] const Channel& channel() const { return channel_; }
    /// Until it is released.
    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Leaves it to end by itself, and to be reaped by someone else.
    void release() { pid_ = 0; }
    /// Asks it to end, so that it can remove its files first. Nothing waits for that.
    void dismiss();

private:
    Helper(pid_t pid, Channel channel) : pid_(pid), channel_(std::move(channel)) {}

    pid_t pid_;
    Channel channel_;
};

/// Has `collect_helpers` reap a child that was just killed.
void collect_later(pid_t pid);
/// Reaps the killed helpers that have ended, and returns how many have not.
std::size_t collect_helpers();
/// Before exit. A container's first process may reap nothing, and each run would leave a zombie, so
/// there killed helpers get a moment to end. Elsewhere init takes them over. One that is stuck is abandoned.
void finish_helpers();

/// The first call in a helper process: its channel to gpuscope.
Channel become_helper(const char* role);

} // namespace gpuscope
