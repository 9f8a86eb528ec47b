#include "diagnosis/polling/serving.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "diagnosis/lines/feeders.hpp"

namespace gpuscope::evidence {
namespace {

/// A shorter pause is part of a burst. It may be the server's own doing, as a batching window is.
constexpr Duration shortest_lull = 350ms;

constexpr std::string_view server_programs = "uvicorn gunicorn hypercorn flask fastapi tritonserver torchserve";
constexpr std::string_view server_packages =
    "socketserver http.server wsgiref uvicorn gunicorn hypercorn waitress werkzeug "
    "aiohttp.web aiohttp.web_protocol tornado grpc._server grpc.aio._server gradio";
constexpr std::string_view request_words = "serve server request requests";
/// A thread that is only in these waits until it is given something to do.
constexpr std::string_view waiting_packages = "threading queue selectors socket asyncio concurrent.futures.thread "
                                              "multiprocessing.queues multiprocessing.connection";

bool has_word(std::string_view text, std::string_view wanted) {
    std::string words = lower_case(text);
    std::ranges::replace_if(words, [](unsigned char each) { return std::isalpha(each) == 0; }, ' ');
    return std::ranges::any_of(split(words, ' '), [&](auto word) { return !word.empty() && is_one_of(word, wanted); });
}

/// By the words before the first option, so that `train.py --server URL` is none.
bool is_named_as_server(std::string_view command) {
    for (std::string_view word = take_word(command); !word.empty() && !word.starts_with("--");
         word = take_word(command)) {
        const std::string_view name = word.substr(word.rfind('/') + 1);
        if (has_word(name, "serve server serving") || is_one_of(name, server_programs)) {
            return true;
        }
    }
    return false;
}

struct Signs {
    bool waits = false;          ///< for something to do, if the thread is asleep
    bool serves = false;         ///< It listens for requests, or answers one.
    bool takes_requests = false; ///< if it waits
};

Signs signs_of(const StackTable& table, StackId stack, bool has_async_server) {
    const std::vector<const Frame*> frames = table.frames_of(stack);
    if (!lines::imported_package(frames).empty()) {
        return {};
    }
    const lines::Frames below = lines::below_own(frames);
    const Frame* const own = below.size() < frames.size() ? frames[frames.size() - below.size() - 1] : nullptr;
    const auto only_waits = [](const Frame* frame) {
        return lines::is_in(*frame, waiting_packages) || lines::is_in(*frame, server_packages);
    };
    const bool accepts = own != nullptr && contains(own->code, ".accept(");
    // Under a server's own loop may be any library. Under other code, a library that waits is a loader or a client.
    const bool is_in_server = lines::passes_through(frames, server_packages);
    const bool waits = below.empty() ? accepts || (own != nullptr && contains(own->code, ".get("))
                                     : only_waits(below.back()) && (lines::passes_through(below, server_packages) ||
                                                                    std::ranges::all_of(below, only_waits));
    return {.waits = waits,
            .serves = accepts || is_in_server || (has_async_server && lines::passes_through(frames, "asyncio")),
            .takes_requests = own != nullptr && has_word(own->function + " " + own->code, request_words)};
}

} // namespace

void Serving::add_work(Span span) {
    while (!bursts_.empty() && span.from < bursts_.back().to + shortest_lull) {
        span = {std::min(span.from, bursts_.back().from), std::max(span.to, bursts_.back().to)};
        bursts_.pop_back();
    }
    bursts_.push_back(span);
}

Result<Serving> Serving::read(Recording& recording) {
    Serving serving;
    const RecordingInfo& info = recording.info();
    const auto stacks = recording.stack_table();
    RETURN_IF_FAILED(stacks);
    if (!*stacks || (*stacks)->frames.empty()) {
        serving.is_server_ = info.has_job() && is_named_as_server(info.command);
        return serving;
    }
    const StackTable& table = **stacks;
    const bool has_async_server =
        std::ranges::any_of(table.sources, [](const auto& each) { return contains(each.second, "start_server("); });
    if (!has_async_server && std::ranges::none_of(table.frames, [](const Frame& frame) {
            return frame.is_own()
                       ? has_word(frame.function + " " + frame.code, request_words) || contains(frame.code, ".accept(")
                       : lines::is_in(frame, server_packages);
        })) {
        return serving; // This spares most jobs two passes.
    }
    std::map<StackId, Signs> known;
    const auto signs = [&](const StackSample& sample) {
        const auto found = known.find(sample.stack);
        Signs own = found != known.end() ? found->second
                                         : known[sample.stack] = signs_of(table, sample.stack, has_async_server);
        own.waits = own.waits && sample.state >= ThreadState::sleeping && sample.state != ThreadState::storage;
        own.serves = own.serves || (own.waits && own.takes_requests);
        return own;
    };
    lines::Looks looks(table);
    lines::FeederFinder finder(table);
    std::vector<bool> serves(table.threads.size());
    RETURN_IF_FAILED(recording.read_stacks(Instant(), never, {[&](const StackSample& sample) {
                                               finder.add(sample, looks.of(sample));
                                               serves[sample.thread] = serves[sample.thread] || signs(sample).serves;
                                           }}));
    const auto feeders = finder.finish({});
    // A training job may serve its metrics from a thread on the side. That makes it no server.
    for (std::uint32_t i = 0; i < serves.size() && !feeders.empty(); ++i) {
        const SampledThread& thread = table.threads[i];
        const bool leads = thread.tid == thread.pid && (thread.pid == table.threads.front().pid ||
                                                        thread.pid == table.threads[feeders.begin()->first].pid);
        serving.is_server_ = serving.is_server_ || (serves[i] && (leads || feeders.contains(i)));
    }
    if (!serving.is_server_) {
        return serving;
    }
    serving.add_work({Instant(), info.start.instant});
    RETURN_IF_FAILED(
        recording.read_stacks(Instant(), never, {[&](const StackSample& sample) {
                                  const bool takes_part = serves[sample.thread] || feeders.contains(sample.thread);
                                  if (sample.state == ThreadState::running || sample.state == ThreadState::queued) {
                                      serving.add_work({sample.time, sample.time});
                                  } else if (takes_part && !signs(sample).waits) {
                                      serving.add_work({sample.time - sample.span, sample.time});
                                  }
                              }}));
    return serving;
}

Reading Serving::idle_share(Instant from, Instant to, double quiet_seconds) const {
    if (!is_server_ || to <= from) {
        return Reason::not_recorded;
    }
    if (bursts_.empty()) {
        return quiet_seconds >= to_seconds(shortest_lull) ? 1 : 0;
    }
    Duration idle = to - from;
    for (auto each = std::ranges::upper_bound(bursts_, from, {}, &Span::to); each != bursts_.end() && each->from < to;
         ++each) {
        idle -= std::min(each->to, to) - std::max(each->from, from);
    }
    return to_seconds(idle) / to_seconds(to - from);
}

} // namespace gpuscope::evidence
