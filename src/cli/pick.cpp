#include "health/pick.hpp"

#include <memory>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/hosts.hpp"
#include "cli/output.hpp"
#include "platform/clock.hpp"
#include "present/document/shown_hosts.hpp"
#include "remote/hosts.hpp"
#include "sampler/sampler.hpp"

namespace gpuscope::cli {
namespace {

/// GPUs that were waited for must stay free this long. A script's GPUs are free for a moment between two of its jobs.
constexpr Duration settling_time = 3s;
/// Once one host has the GPUs, the others get this long to offer better ones.
constexpr Duration grace_for_hosts = 1s;
/// How long a host may take, after its first readings, to say whether CUDA can start on it.
constexpr Duration description_patience = 5s;

struct PickArguments {
    Scope scope;
    PickRequest request;
    bool index = false;
    bool as_assignment = false;
    std::optional<Duration> wait;
};

/// What one machine has for the request.
class Offer {
public:
    void update(Result<std::vector<Picked>> picked, Instant time) {
        const auto ids = [](const auto& gpus) {
            return transformed(gpus.value_or(std::vector<Picked>()), std::mem_fn(&Picked::id));
        };
        if (!since_ || !picked || !std::ranges::is_permutation(ids(picked), ids(picked_))) {
            // What is free at the first look needs no time to settle.
            since_ = since_ ? time : time - settling_time;
        }
        picked_ = std::move(picked);
    }

    [[nodiscard]] bool is_known() const { return since_.has_value(); }
    [[nodiscard]] bool is_good(Instant time) const { return picked_ && since_ && time - *since_ >= settling_time; }
    [[nodiscard]] const Result<std::vector<Picked>>& picked() const { return picked_; }

private:
    Result<std::vector<Picked>> picked_ = fail("It has not told its GPUs in time.", "");
    std::optional<Instant> since_;
};

Result<int> print_picked(const std::vector<Picked>& picked, const PickArguments& options,
                         const std::string& host = "") {
    std::vector<std::string> names;
    for (const Picked& gpu : picked) {
        if (gpu.shared) {
            complain(formatted("GPU {} is idle and has enough free memory, but other processes hold memory on it.",
                               gpu.gpu_index));
        }
        names.push_back(options.index && !gpu.is_slice ? std::to_string(gpu.number) : gpu.id);
    }
    const VendorInfo& vendor = about(picked.front().vendor);
    if (vendor.vendor != Vendor::nvidia && !options.as_assignment && !options.request.vendor) {
        complain(formatted("This is a value for {}, which chooses {}'s GPUs.", vendor.variable, vendor.name));
    }
    std::string line = (options.as_assignment ? formatted("{}=", vendor.variable) : "") + join(names, ",");
    // HIP chooses again among the GPUs that are left, so a variable of its own must now let them all through.
    if (const DeviceVariables& set = options.scope.selection.variables;
        vendor.vendor == Vendor::amd && (set.hip || set.cuda)) {
        int number = 0;
        const std::string all =
            "HIP_VISIBLE_DEVICES=" + join(names, ",", [&](const auto&) { return std::to_string(number++); });
        if (options.as_assignment) {
            line += " " + all;
        } else {
            complain(formatted("Also set {}. Otherwise HIP may not see the picked GPUs.", all));
        }
    }
    return print(formatted("{}{}\n", host.empty() ? "" : host + " ", line));
}

/// Whether the user has chosen a vendor or GPUs. If not, a failed driver must not make `pick` switch to another vendor.
bool names_its_gpus(const PickArguments& options) {
    return options.request.vendor || !options.scope.selection.gpus.empty();
}

Instant end_of_wait(const PickArguments& options) {
    return options.wait == Duration::max() ? never : now() + options.wait.value_or(0s);
}

Result<std::vector<Picked>> wait_here(const PickArguments& options, Offer offer, Instant deadline) {
    complain(formatted("{} Waiting.", offer.picked().error().cause));
    Sampler sampler(options.scope.sampler, {.continuous = true, .energy = false, .xids = true});
    sampler.keep_described();
    while (!offer.is_good(now()) && now() < deadline) {
        PollSet poll;
        poll.wake_by(deadline);
        sampler.watch(poll);
        poll.wait();
        if (sampler.advance(poll) && is_described(sampler.sample())) {
            offer.update(narrowed(options.scope.selection, sampler.sample()).and_then([&](const Sample& seen) {
                return pick_gpus(seen, options.request);
            }),
                         now());
        }
    }
    return offer.picked().map_error([](const Failure& failure) {
        return Failure{"The time to wait is over. " + failure.cause, "Give --wait more time, or ask for less."};
    });
}

Result<int> pick_here(const PickArguments& given) {
    const Instant deadline = end_of_wait(given);
    PickArguments options = given;
    // A job may use only the GPUs that it was given.
    options.scope.selection.only_visible = true;
    const auto whole = look(options.scope, {.properties = true, .cuda = true});
    const auto named = whole.and_then([&](const Sample& seen) { return narrowed(given.scope.selection, seen); });
    RETURN_IF_FAILED(named);
    const Vendor vendor = given.request.vendor.value_or(main_vendor(*named));
    options.request.vendor = vendor;
    if (whole->failure && !names_its_gpus(given)) {
        return fail("No GPU was picked, because some are missing.",
                    formatted("To pick one of the others, add --vendor {}.", about(vendor).id));
    }
    if (!has_vendor(*named, vendor)) {
        return fail(formatted("There is no {} GPU to pick from.", about(vendor).name),
                    "`gpuscope snapshot` lists the GPUs.");
    }
    const Sample sample = narrowed(options.scope.selection, *whole).value();
    if (!has_vendor(sample, vendor)) {
        return none_visible(options.scope.selection,
                            options.scope.selection.variables.text(vendor).empty() ? main_vendor(*whole) : vendor,
                            "to pick from");
    }
    Offer offer;
    offer.update(pick_gpus(sample, options.request), now());
    const bool waits = !offer.picked() && options.wait && could_ever_pick(sample, options.request);
    return (waits ? wait_here(options, offer, deadline) : offer.picked()).and_then([&](const auto& picked) {
        return print_picked(picked, given);
    });
}

/// The offers of several hosts.
class HostOffers {
public:
    HostOffers(const PickArguments& options, const std::vector<RemoteHost>& hosts)
        : options_(options), hosts_(hosts), entries_(hosts.size()) {}

    void update(std::size_t place, Instant time) {
        const RemoteHost& host = hosts_[place];
        const Sample& sample = host.sample;
        Entry& entry = entries_[place];
        const bool has_answered = remote::has_answered(host);
        entry.answered_at = host.status == HostStatus::up && has_answered ? std::min(entry.answered_at, time) : never;
        if (!has_answered || !(is_described(sample) || host.source == HostSource::nvidia_smi ||
                               time - entry.answered_at >= description_patience)) {
            return;
        }
        if (host.status != HostStatus::up || sample.gpus.empty() || (sample.failure && !names_its_gpus(options_))) {
            entry.offer.update(tl::unexpected(sample.failure.value()), time);
        } else if (const auto selection = selection_on_host(options_.scope.selection, sample)) {
            const Sample selected = narrowed(*selection, sample).value();
            entry.offer.update(pick_gpus(selected, options_.request), time);
            entry.is_hopeless = !could_ever_pick(selected, options_.request);
            entry.vendor = entry.is_hopeless ? Entry().vendor : main_vendor(selected);
        } else {
            entry.offer.update(fail("It has none of the GPUs given with --gpu.", ""), time);
            entry.is_hopeless = true;
        }
    }

    /// GPUs that nobody shares come first, then the most free memory, and then the order of the list.
    [[nodiscard]] std::optional<std::size_t> best(Instant time) const {
        const auto cost = [&](std::size_t place) {
            return std::ranges::max(transformed(picked(place), picking_order));
        };
        // The job is meant for one vendor's GPUs, so a host with another's does not stand in for a busy one.
        const Vendor vendor = options_.request.vendor.value_or(std::ranges::min(entries_, {}, &Entry::vendor).vendor);
        std::optional<std::size_t> best;
        for (std::size_t i = 0; i < entries_.size(); ++i) {
            best = entries_[i].offer.is_good(time) && picked(i).front().vendor == vendor &&
                           (!best || cost(i) < cost(*best))
                       ? i
                       : best;
        }
        return best;
    }

    [[nodiscard]] const std::vector<Picked>& picked(std::size_t place) const { return *entries_[place].offer.picked(); }
    [[nodiscard]] bool all_known() const { return std::ranges::all_of(entries_, &Offer::is_known, &Entry::offer); }
    [[nodiscard]] bool all_hopeless() const { return std::ranges::all_of(entries_, &Entry::is_hopeless); }

    void tell_reasons() const {
        for (std::size_t i = 0; i < entries_.size(); ++i) {
            if (const auto& picked = entries_[i].offer.picked(); !picked) {
                complain(formatted("{}: {}", hosts_[i].name,
                                   hosts_[i].sample.failure ? picked.error().message() : picked.error().cause));
            }
        }
    }

private:
    struct Entry {
        Offer offer;
        Instant answered_at = never;
        bool is_hopeless = false; ///< Its GPUs would not do even if all were free.
        Vendor vendor = vendors.back().vendor;
    };

    const PickArguments& options_;
    const std::vector<RemoteHost>& hosts_;
    std::vector<Entry> entries_;
};

Result<int> pick_on_hosts(const PickArguments& options) {
    const Instant wait_ends = end_of_wait(options);
    const Instant answers_due = now() + options.scope.sampler.start_timeout + description_patience;
    remote::Hosts hosts(remote_options(options.scope));
    HostOffers offers(options, hosts.all());
    const std::string lack = formatted("No host has {}.", counted(options.request.count, "free GPU", "free GPUs"));
    Instant decide_by = never;
    for (bool is_waiting = false;;) {
        PollSet poll;
        poll.wake_by(std::min(decide_by, is_waiting ? wait_ends : answers_due));
        hosts.watch(poll);
        poll.wait();
        std::ranges::for_each(hosts.advance(poll), [&](std::size_t place) { offers.update(place, now()); });
        const Instant time = now();
        const bool all_answered = offers.all_known() || time >= answers_due;
        const auto best = offers.best(time);
        decide_by = best ? std::min(decide_by, time + grace_for_hosts) : never;
        if (best && (all_answered || time >= decide_by)) {
            return print_picked(offers.picked(*best), options, hosts.all()[*best].name);
        }
        if (all_answered && (time >= wait_ends || offers.all_hopeless())) {
            offers.tell_reasons();
            return fail(is_waiting && time >= wait_ends ? "The time to wait is over. " + lack : lack,
                        offers.all_hopeless() ? "None has enough GPUs of that size, so ask for less."
                        : options.wait        ? "Give --wait more time, or ask for less."
                                              : "Ask for less, or add --wait.");
        }
        if (all_answered && !std::exchange(is_waiting, true)) {
            offers.tell_reasons();
            complain(lack + " Waiting.");
        }
    }
}

} // namespace

Command pick_command() {
    const auto options = std::make_shared<PickArguments>();
    options->scope.sampler.gpm = false; // A profiler on a busy GPU may be using the counters.
    const auto set_count = [options](const std::string& text) -> Result<void> {
        options->request.count = parse_number<std::size_t>(text).value_or(0);
        if (options->request.count == 0) {
            return fail(formatted("'{}' is not a count.", text), "Give 1 or more.");
        }
        return {};
    };
    const auto parse_wait = [](const std::string& text) {
        return text.empty() ? Duration::max() : parse_duration(text);
    };
    const auto set_vendor = [options](const std::string& text) -> Result<void> {
        options->request.vendor = parse_vendor(lower_case(text));
        if (!options->request.vendor) {
            return fail(formatted("'{}' is not a vendor.", text), "Give nvidia, amd or intel.");
        }
        return {};
    };
    const auto run = [options] {
        PickRequest& request = options->request;
        SamplerOptions& sampler = options->scope.sampler;
        request.takes_integrated = !options->scope.selection.gpus.empty();
        sampler.prefers_nvidia = request.vendor.value_or(Vendor::nvidia) == Vendor::nvidia && !request.takes_integrated;
        // The others are known to be free while they sleep, but Intel's do not tell the size of their memory then.
        sampler.wake = request.vendor.value_or(Vendor::nvidia) == Vendor::nvidia ? Vendor::nvidia : Vendors();
        sampler.wake |=
            request.memory_bytes && request.vendor.value_or(Vendor::intel) == Vendor::intel ? Vendor::intel : Vendors();
        return options->scope.hosts.empty() ? pick_here(*options) : pick_on_hosts(*options);
    };
    return {
        .name = "pick",
        .options =
            {{"-n,--count", "N", "The number of GPUs (default: 1)", set_count},
             parsed_option(
                 "-m,--memory", "SIZE",
                 "The free memory that each GPU needs, such as 20GiB. With this option, you may get an idle GPU "
                 "that another job also uses",
                 options->request.memory_bytes, parse_bytes),
             parsed_option("--wait", "[TIME]",
                           "Wait until enough GPUs are free, but no longer than TIME (default: no limit)",
                           options->wait, parse_wait),
             flag("--index", "Print indices instead of UUIDs. For NVIDIA, use them with CUDA_DEVICE_ORDER=PCI_BUS_ID",
                  options->index),
             flag("--env", "Print the variable's name too, as in ROCR_VISIBLE_DEVICES=1", options->as_assignment),
             {"--vendor", "NAME",
              "Pick GPUs of nvidia, amd or intel (default: the first of these that the machine has)", set_vendor},
             hosts_option(options->scope),
             gpu_option(options->scope),
             timeout_option(options->scope)},
        .run = run,
        .check = [options] { return check_scope(options->scope); }};
}

} // namespace gpuscope::cli
