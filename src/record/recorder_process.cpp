#include "record/recorder_process.hpp"

#include <sys/prctl.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "platform/wire.hpp"
#include "record/recorder.hpp"
#include "stacks/access.hpp"

namespace gpuscope::record {

namespace {

struct StartRequest {
    Plan plan;
    int summary_columns = 0;
    bool colour = false;
};

constexpr std::size_t longest_command = std::size_t{32} * 1024;
constexpr Duration silence_timeout = 4s;
constexpr Duration summary_timeout = 10s;

/// Until the parent tells of the end. None if it has died.
std::optional<Ending> record_until_stopped(Recorder& recorder, const Channel& channel) {
    while (true) {
        PollSet poll;
        poll.watch(channel.fd());
        recorder.watch(poll);
        poll.wait();
        if (poll.ready(channel.fd())) {
            return decode<Ending>(channel.receive().value_or(""));
        }
        recorder.advance(poll);
    }
}

/// Gives the file's name, if it was finished.
std::optional<std::string> run_plan(Plan plan, const Channel& channel, Descriptor ancestor) {
    const auto say = [&](const News& news) { std::ignore = channel.send(encode(news)); };
    std::optional<marks::File> own_marks;
    if (plan.root.reaper_pid == 0) {
        plan.marks_path = own_marks.emplace().path();
    }
    const auto path = Recorder::start(std::move(plan), say, std::move(ancestor))
                          .and_then([&](const std::unique_ptr<Recorder>& recorder) {
                              return recorder->finish(record_until_stopped(*recorder, channel));
                          });
    finish_helpers();
    say(path ? News{News::Kind::finished, *path} : News{News::Kind::failed, path.error().message()});
    return path ? std::optional(*path) : std::nullopt;
}

} // namespace

void recorder_main(const std::function<std::string(const std::string&, int, bool)>& summarise) {
    const Channel channel = become_helper(recorder_role);
    prctl(PR_SET_PDEATHSIG, 0); // The end of the channel tells of that, and leaves time for a last commit.
    Descriptor ancestor;
    if (const auto request = decode<StartRequest>(channel.receive(&ancestor).value_or(""))) {
        if (const auto path = run_plan(request->plan, channel, std::move(ancestor));
            path && request->summary_columns > 0) {
            std::ignore = channel.send(summarise(*path, request->summary_columns, request->colour));
        }
    }
    std::_Exit(0);
}

Result<RecorderProcess> RecorderProcess::start(Plan plan, int summary_columns, bool colour) {
    return Helper::start(recorder_role).map([&](Helper helper) {
        plan.start = plan.start.instant == Instant() ? anchor_now() : plan.start;
        plan.command = plan.command.substr(0, longest_command);
        const bool samples_our_job = plan.subject == Subject::command && !plan.no_stacks;
        const Descriptor access = samples_our_job ? stacks::serve_access(plan.sampler.root) : Descriptor();
        // If it has died already, the end of its channel will say so.
        std::ignore =
            helper.channel().send(encode(StartRequest{std::move(plan), summary_columns, colour}), access.get());
        return RecorderProcess(std::move(helper));
    });
}

News RecorderProcess::receive() {
    News news =
        decode<News>(helper_.channel().receive().value_or(""))
            .value_or(News{News::Kind::failed,
                           "The recorder crashed or was killed." +
                               (path_.empty() ? "" : formatted(" The readings up to that point are in {}.", path_))});
    path_ = news.kind == News::Kind::started ? news.text : path_;
    stopped_ = news.kind == News::Kind::failed || news.kind == News::Kind::finished;
    return news;
}

void RecorderProcess::finish(const Ending& ending) {
    std::ignore = helper_.channel().send(encode(ending));
}

void RecorderProcess::wait(const std::function<void(const News&)>& take) {
    while (!stopped_ && helper_.channel().ready_within(silence_timeout)) {
        take(receive());
    }
    if (!std::exchange(stopped_, true)) {
        take({News::Kind::warning, formatted("{} is not finished yet. The recorder keeps trying in the background.",
                                             path_.empty() ? "The recording" : path_)});
    }
}

std::string RecorderProcess::summary() const {
    const Channel& channel = helper_.channel();
    return std::string(channel.ready_within(summary_timeout) ? channel.receive().value_or("") : "");
}

} // namespace gpuscope::record
