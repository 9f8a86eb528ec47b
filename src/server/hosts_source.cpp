#include "server/hosts_source.hpp"

#include <mutex>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"
#include "present/json/hosts_json.hpp"
#include "remote/hosts.hpp"
#include "server/event_streams.hpp"
#include "server/history.hpp"

namespace gpuscope::server {
namespace {

/// For the histories of all hosts together.
constexpr std::size_t most_history_bytes = std::size_t{256} << 20U;

class OneHost : public Source {
public:
    OneHost(const RemoteHost& host, Selection selection, Duration interval, std::size_t history_bytes)
        : name_(host.name), gpus_{selection.gpus}, processes_(std::move(selection)),
          history_(host.sample, interval, history_bytes), streams_(history_.info()) {
        processes_.gpus.clear();
        add(host);
    }

    void add(const RemoteHost& host) {
        const auto latest = std::make_shared<const RemoteHost>(host);
        std::shared_ptr<const Sample> whole(latest, &latest->sample);
        if (const auto own = selection_on_host(gpus_, *whole); own && !own->gpus.empty()) {
            whole = std::make_shared<const Sample>(narrowed(*own, *whole).value());
        }
        {
            const std::scoped_lock lock(mutex_);
            host_ = latest;
            history_.add(*whole);
        }
        streams_.add({whole, processes_.filters_processes()
                                 ? std::make_shared<const Sample>(narrowed(processes_, *whole).value())
                                 : whole});
    }

    struct Seen {
        std::shared_ptr<const RemoteHost> host;
        std::shared_ptr<const Diagnosis> diagnosis;
    };

    /// For any thread.
    Seen see() {
        const auto host = latest();
        const std::scoped_lock lock(diagnosis_mutex_);
        if (!diagnosis_ || host->sample.time - diagnosed_at_ >= host_verdict_period) {
            diagnosed_at_ = host->sample.time;
            diagnosis_ = std::make_shared<const Diagnosis>(streams_.diagnose(diagnosed_at_, host_verdict_window));
        }
        return {host, diagnosis_};
    }

    [[nodiscard]] api::Mode mode() const override { return api::Mode::live; }
    [[nodiscard]] std::string name() const override { return name_; }

    BorrowedRecording borrow(Processes processes) override {
        const std::scoped_lock lock(mutex_);
        return history_.copy(processes == Processes::all ? Selection() : processes_);
    }

    Result<std::string> properties_json() override {
        const auto host = latest();
        return api::properties_json(host->sample, selected_devices({}, host->sample).value(), {});
    }

    [[nodiscard]] bool lists(const Process& process) const override { return processes_.includes(process); }
    void subscribe(Subscriber subscriber) override { streams_.subscribe(std::move(subscriber)); }

private:
    std::shared_ptr<const RemoteHost> latest() {
        const std::scoped_lock lock(mutex_);
        return host_;
    }

    const std::string name_;
    const Selection gpus_; ///< The two halves of the user's selection.
    Selection processes_;

    std::mutex mutex_; ///< for the next two
    std::shared_ptr<const RemoteHost> host_;
    History history_;

    std::mutex diagnosis_mutex_; ///< for the next two
    std::shared_ptr<const Diagnosis> diagnosis_;
    Instant diagnosed_at_;

    EventStreams streams_;
};

class HostsSource : public Source {
public:
    HostsSource(const remote::Options& options, Selection selection)
        : selection_(std::move(selection)), hosts_(options), no_history_({.anchor = anchor_now()}, options.interval) {
        const std::size_t share = std::min(most_history_bytes / options.hosts.size(), History::usual_most_bytes);
        for (const RemoteHost& host : hosts_.all()) {
            parts_.push_back(std::make_shared<OneHost>(host, selection_, options.interval, share));
        }
    }

    void watch(PollSet& poll) override { hosts_.watch(poll); }

    Result<void> advance(const PollSet& poll) override {
        for (const std::size_t place : hosts_.advance(poll)) {
            parts_[place]->add(hosts_.all()[place]);
        }
        return {};
    }

    [[nodiscard]] api::Mode mode() const override { return api::Mode::hosts; }
    [[nodiscard]] std::string name() const override { return counted(parts_.size(), "host", "hosts"); }

    // `part` lets only api/meta get this far.
    BorrowedRecording borrow(Processes /*processes*/) override { return no_history_.copy(); }
    Result<std::string> properties_json() override { return fail("No host is named.", ""); }
    void subscribe(Subscriber /*subscriber*/) override {}

    tl::expected<std::shared_ptr<Source>, Response> part(const Target& target) override {
        const std::string_view route = std::string_view(target.path).substr(target.path.rfind('/') + 1);
        const std::string_view name = target["host"];
        if (is_one_of(route, "hosts fleet metrics") || (route == "meta" && name.empty())) {
            return nullptr;
        }
        const auto found = std::ranges::find(parts_, name, [](const auto& each) { return each->name(); });
        if (found == parts_.end()) {
            return tl::unexpected(error_response(
                Status::not_found,
                {name.empty() ? "This server shows several hosts." : formatted("There is no host '{}'.", name),
                 "Give host=NAME, with a name from api/hosts."}));
        }
        if (route == "doctor") {
            return tl::unexpected(
                error_response(Status::not_found,
                               {"The checks must run on the host.", formatted("Run `ssh {} gpuscope doctor`.", name)}));
        }
        return *found;
    }

    std::optional<std::string> hosts_json(const Target& target) override {
        const auto seen = transformed(parts_, [](const auto& part) { return part->see(); });
        const auto views =
            transformed(seen, [](const auto& each) { return HostView{each.host.get(), each.diagnosis.get()}; });
        const std::vector<ShownHost> shown = shown_hosts(views, selection_, target["filter"]);
        return target["document"].empty()
                   ? api::one_line(gpuscope::hosts_json(shown, anchor_now().unix_time))
                   : hosts_document_json(shown,
                                         target["gpus"].empty() ? std::nullopt : std::optional(target["gpus"] == "1"));
    }

private:
    const Selection selection_;
    remote::Hosts hosts_; ///< for the main thread alone
    const History no_history_;
    std::vector<std::shared_ptr<OneHost>> parts_;
};

} // namespace

std::unique_ptr<Source> hosts_source(const remote::Options& options, const Selection& selection) {
    return std::make_unique<HostsSource>(options, selection);
}

} // namespace gpuscope::server
