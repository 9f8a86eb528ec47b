#include "remote/session.hpp"

#include "base/text.hpp"
#include "remote/smi.hpp"
#include "remote/stream.hpp"

namespace gpuscope::remote {
namespace {

constexpr std::string_view smi_greeting = "gpuscope-nvidia-smi";
constexpr std::string_view nothing_greeting = "gpuscope-nothing";
constexpr std::size_t longest_banner = 200;
/// Each gets a history of its own.
constexpr std::size_t most_gpus_seen = 256;
/// A host of eight GPUs sends about a thousandth of this.
constexpr std::size_t most_counted_bytes = std::size_t{16} << 20U;
constexpr Duration counting_period = 10s;

constexpr const char* login_remedy = "Check that its login scripts print nothing unusual, and that its gpuscope works.";

} // namespace

std::string remote_command(const Options& options) {
    const std::string stream = formatted("gpuscope stream --format {}", stream_format);
    // The host must have time to say that its driver hangs, before we stop waiting.
    const std::string settings =
        formatted("--interval {}ms --timeout {}ms{}{}{}{}", options.interval / 1ms,
                  std::max<Duration>(options.timeout * 3 / 4, 100ms) / 1ms, options.once ? " --once" : "",
                  options.counters ? " --counters" : "", options.gpm ? "" : " --no-gpm", options.wake ? " --wake" : "");
    // Between single quotes all those shells agree, as long as there is no line break, and a space follows each `!`.
    // The first `echo` ends a banner's last line.
    return formatted(R"(exec /bin/sh -c 'PATH="$PATH:$HOME/.local/bin:$HOME/bin:/usr/lib/wsl/lib"; echo; )"
                     "{0} --help >/dev/null 2>&1 && exec {0} {1}; "
                     "command -v nvidia-smi >/dev/null || {{ echo {2} $(command -v gpuscope); exit; }}; "
                     "echo {3} $(command -v gpuscope); {4}'",
                     stream, settings, nothing_greeting, smi_greeting,
                     smi_script(options.once ? std::nullopt : std::optional(options.interval)));
}

Result<bool> Session::take(std::string_view bytes, Instant time, RemoteHost& host) {
    if (time - counted_since_ > counting_period) {
        counted_since_ = time;
        counted_bytes_ = 0;
    }
    counted_bytes_ += bytes.size();
    if (counted_bytes_ > most_counted_bytes || unfinished_line_.size() > longest_line) {
        return fail("It sent far more data than a host should.", login_remedy);
    }
    bool has_sample = false;
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
        const std::string whole = std::exchange(unfinished_line_, {}).append(bytes.substr(0, end));
        if (!decoder_) {
            RETURN_IF_FAILED(take_greeting(trim(whole), host));
            continue;
        }
        const Decoder::Outcome outcome = decoder_->take(trim(whole), time, sample_);
        if (outcome == Decoder::Outcome::invalid) {
            return fail("It sent readings that gpuscope cannot understand.", login_remedy);
        }
        has_sample = has_sample || outcome == Decoder::Outcome::new_sample;
    }
    unfinished_line_ += bytes;
    if (has_sample) {
        for (const GpuSample& gpu : sample_.gpus) {
            if (std::ranges::count(gpus_seen_, gpu.device) == 0) {
                gpus_seen_.push_back(gpu.device);
            }
        }
        if (gpus_seen_.size() > most_gpus_seen) {
            return fail("It keeps naming new GPUs.", login_remedy);
        }
        sample_.time = time;
        sample_.anchor = host.sample.anchor;
        sample_.hostname = host.name;
        host.sample = sample_;
    }
    return has_sample;
}

Result<void> Session::take_greeting(std::string_view line, RemoteHost& host) {
    std::string_view rest = line;
    const std::string_view word = take_word(rest);
    if (word == stream_greeting) {
        if (parse_number<int>(trim(rest)) != stream_format) {
            return fail("Its gpuscope sends a format that this one does not know.", "Update gpuscope on this machine.");
        }
        decoder_ = std::make_unique<StreamDecoder>();
    } else if (word == smi_greeting) {
        decoder_ = std::make_unique<SmiDecoder>(interval_);
    } else if (word == nothing_greeting) {
        return fail(rest.empty() ? "It has neither gpuscope nor nvidia-smi."
                                 : "Its gpuscope is too old or does not start, and it has no nvidia-smi.",
                    "If it has a GPU, put this release of gpuscope into ~/.local/bin there.");
    } else {
        banner_ = line.empty() ? banner_ : std::string(line.substr(0, longest_banner));
        return {};
    }
    host.source = word == smi_greeting ? HostSource::nvidia_smi : HostSource::gpuscope;
    host.has_unusable_gpuscope = word == smi_greeting && !rest.empty();
    return {};
}

} // namespace gpuscope::remote
