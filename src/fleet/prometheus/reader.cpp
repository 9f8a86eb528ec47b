#include "fleet/prometheus/reader.hpp"

#include <future>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "fleet/prometheus/anchors.hpp"
#include "fleet/prometheus/exporter_pods.hpp"
#include "fleet/prometheus/gaps.hpp"
#include "fleet/prometheus/queries.hpp"
#include "fleet/prometheus/time_range.hpp"
#include "model/exported_names.hpp"
#include "platform/clock.hpp"

namespace gpuscope::prometheus {
namespace {

/// With --step. All metrics then take some hundred megabytes.
constexpr std::size_t most_values = 1'000'000;
/// Of the search for the time in which there are samples. Each narrows it seventy times or more.
constexpr int most_rounds = 4;
/// Of more GPUs than this, a question is about the whole, and all metrics would keep Prometheus busy for long.
constexpr std::size_t most_detailed_gpus = 256;

/// A GPU that stopped reporting this long before the range is still mentioned.
constexpr Duration missing_gpus_memory = 7 * 24h;

class FleetReader {
public:
    FleetReader(QueryApi& api, const Access& access, const FleetQuery& question, RangeCache* cache)
        : api_(api), access_(access), question_(question), cache_(cache) {
        fleet_ = {.source = access.url.text(), .host = question.host, .job = question.job};
    }

    Result<Fleet> read() {
        return api_.time()
            .and_then([&](Instant time) { return choose_range(time); })
            .and_then([&] { return survey(); })
            .and_then([&] { return question_.job.empty() ? Result<void>() : find_job(); })
            .and_then([&] { return fetch(); });
    }

private:
    Result<void> choose_range(Instant time) {
        // Whole seconds are quicker to write and to parse.
        const auto fixed = [&](const TimeSpec& when) {
            return Instant(std::chrono::ceil<std::chrono::seconds>(
                std::clamp(when.at.value_or(time - when.ago), Instant(), time)));
        };
        range_.from = fixed(question_.since);
        fleet_.present = range_.to = fixed(question_.until);
        asked_ = formatted("between {} and {}", utc_text(range_.from.time_since_epoch()),
                           utc_text(range_.to.time_since_epoch()));
        return range_.from < range_.to ? Result<void>()
                                       : fail(formatted("The time range {} is empty.", asked_),
                                              "--since must be in the past, and before --until.");
    }

    [[nodiscard]] std::string selector(std::string_view name, std::vector<std::string> matchers = {}) const {
        matchers.push_back(access_.match);
        std::erase(matchers, "");
        return formatted("{}{{{}}}", name, join(matchers, ","));
    }

    /// It keeps a query to the chosen GPUs.
    [[nodiscard]] std::string gpu_matcher(Exporter exporter) const {
        std::set<std::string> uuids;
        for (const auto& [key, device] : gpus_) {
            uuids.insert(device.uuid);
        }
        return fleet_.is_whole() ? "" : formatted("{}=~{}", uuid_label(exporter), any_of(uuids));
    }

    [[nodiscard]] Select select(std::vector<std::string> matchers) const {
        return [this, matchers = std::move(matchers)](std::string_view name) { return selector(name, matchers); };
    }

    /// A range function sees only real samples. A bare selector would repeat the last for five minutes, and miss all
    /// between two points.
    [[nodiscard]] std::string over_step(const SeriesSpec& wanted, const std::string& matcher = "") const {
        const std::string own = wanted.role == SeriesRole::host_metric ? host_matcher_ : gpu_matcher(wanted.exporter);
        const bool is_status = wanted.role == SeriesRole::status;
        return under_any_name(wanted,
                              select({matcher.empty() ? own : matcher, is_status ? R"(status=~"lost|stale")" : ""}),
                              function_for(wanted), range_of(fleet_.axis.step)) +
               (is_status || wanted.role == SeriesRole::xid ? " > 0" : "");
    }

    /// Selectors for the series by which GPUs are usually found. Those of GPUs in `known` may be left out.
    [[nodiscard]] std::vector<std::string> usual_anchors(const SeriesList& known = {}) const {
        std::vector<std::string> all{selector(exported::gpu_info.name)}; // It has only one series for each GPU.
        const std::string others = other_than(known);
        for (const GpuMetric metric : {GpuMetric("memory_free_bytes"), GpuMetric("utilization_percent")}) {
            for (const exported::Name& each : wanted_metric(Exporter::dcgm, metric).names()) {
                all.push_back(selector(each.name, {others}));
            }
        }
        return all;
    }

    /// Finds the GPUs, also those whose dcgm-exporter has none of the usual series.
    Result<void> survey() {
        auto usual = api_.label_sets(usual_anchors(), range_.from, range_.to);
        RETURN_IF_FAILED(usual);
        surveyed_ = std::move(*usual);
        const std::string others = selector("", {R"(__name__=~"DCGM_FI_[A-Z0-9_]+",gpu!="")", other_than(surveyed_)});
        auto unusual = api_.label_sets({others}, range_.from, range_.to);
        RETURN_IF_FAILED(unusual);
        std::ranges::move(*unusual, std::back_inserter(surveyed_));
        anchors_ = anchors_of(surveyed_);
        auto pods = ExporterPods::find(api_, surveyed_, range_.from, range_.to);
        RETURN_IF_FAILED(pods);
        exporter_pods_ = std::move(*pods);
        return choose_gpus(surveyed_);
    }

    /// Says which hosts and GPUs ought to be in the fleet, and are not.
    Result<Fleet> with_gaps_noted(Fleet fleet) {
        if (!question_.job.empty()) {
            return fleet;
        }
        std::set<std::string> scrape_jobs;
        for (const TimeSeries& series : surveyed_) {
            scrape_jobs.emplace(find_value(series.labels, "job").value_or(""));
        }
        const Instant from = fleet.axis.from;
        const std::string failing = formatted("{} == 0 or {} == 0", selector("up", {"job=~" + any_of(scrape_jobs)}),
                                              selector(exported::driver_up.name));
        auto earlier = api_.label_sets(usual_anchors(surveyed_), std::max(from - missing_gpus_memory, Instant()), from);
        const auto down = earlier.and_then([&](const SeriesList&) { return api_.instants({failing}, fleet.present); });
        return down.map([&](const std::vector<SeriesList>& answers) {
            earlier->insert(earlier->end(), surveyed_.begin(), surveyed_.end());
            std::ranges::move(gap_notes(fleet, *earlier, answers.front()), std::back_inserter(fleet.notes));
            return std::move(fleet);
        });
    }

    Result<void> choose_gpus(const SeriesList& answer) {
        std::set<std::string> hosts;
        for (const TimeSeries& series : answer) {
            hosts.insert(device_of(series, exporter_of(series)).host);
        }
        for (const TimeSeries& series : answer) {
            const Device device = device_of(series, exporter_of(series));
            if (question_.host.empty() || device.host == question_.host ||
                (!hosts.contains(question_.host) && short_name(device.host) == short_name(question_.host))) {
                gpus_.emplace(key_of(device), device);
                if (exporter_of(series) == Exporter::gpuscope) {
                    instances_[key_of(device)] = formatted(
                        "{}={},instance={}", series.labels.contains("exported_host") ? "exported_host" : "host",
                        string_literal(device.host),
                        string_literal(find_value(series.labels, "instance").value_or("")));
                }
            }
        }
        if (!gpus_.empty() || hosts.empty()) {
            return {};
        }
        std::vector<std::string> some(hosts.begin(), hosts.end());
        some.resize(std::min<std::size_t>(some.size(), 8));
        return fail(formatted("{} has no data on GPUs of a host named '{}' {}.", fleet_.source, question_.host, asked_),
                    formatted("It has data on {}{}.", join(some, ", "), hosts.size() > some.size() ? " and more" : ""));
    }

    [[nodiscard]] FleetAxis plan() const { return range_.axis(gpus_.size(), question_.step, cache_ != nullptr); }

    /// Asks until the axis suits what there is: `--since 6h` may find a minute of samples, or a job of an hour.
    Result<std::vector<SeriesList>> home_in(const auto& expressions, const auto& take) {
        for (int round = 1;; ++round) {
            fleet_.axis = plan();
            if (fleet_.axis.size() * std::max<std::size_t>(gpus_.size(), 1) > most_values && question_.step) {
                return fail(formatted("The query is too large: {} points for each of {}.", fleet_.axis.size(),
                                      counted(gpus_.size(), "GPU", "GPUs")),
                            "Give a longer --step, a shorter time, or one host or job.");
            }
            auto answers = api_.ranges(expressions(), fleet_.axis, cache_);
            RETURN_IF_FAILED(answers);
            std::ranges::for_each(*answers, [&](SeriesList& answer) { exporter_pods_.remove_from(answer); });
            take(*answers);
            if (const FleetAxis next = plan(); next.step == fleet_.axis.step || round == most_rounds) {
                fleet_.axis.from = range_.from;
                fleet_.axis.to = range_.to;
                fleet_.axis.last -= (fleet_.axis.last - range_.to) / fleet_.axis.step * fleet_.axis.step;
                return answers;
            }
        }
    }

    Result<void> find_job() {
        const std::map<std::string, Device> known = std::exchange(gpus_, {});
        const Instant asked_from = range_.from;
        const std::string id = question_.job.substr(question_.job.rfind('/') + 1);
        std::set<std::string> full_names;
        const auto expressions = [&] {
            const auto of = [&](const SeriesSpec& wanted, std::string_view slurm_job) {
                const auto labels = std::to_array<std::string_view>({slurm_job, exported::label::pod, "exported_pod",
                                                                     exported::label::container, "exported_container"});
                return join(labels, " or ", [&](std::string_view label) {
                    return over_step(wanted, formatted("{}={}", label, string_literal(id)));
                });
            };
            const SeriesSpec ours{.role = SeriesRole::scrapes, .name = std::string(exported::usage_gpus.name)};
            const SeriesSpec& theirs = anchors_.empty() ? ours : anchors_.back();
            return std::vector{of(ours, exported::label::slurm_job), of(theirs, exported::dcgm_label::slurm_job)};
        };
        const auto take = [&](std::vector<SeriesList>& answers) {
            for (const Exporter exporter : {Exporter::gpuscope, Exporter::dcgm}) {
                std::erase_if(answers.at(static_cast<std::size_t>(exporter)), [&](const TimeSeries& series) {
                    const auto found = known.find(key_of(device_of(series, exporter)));
                    const Holder holder = holder_of(series, exporter);
                    if (found == known.end() || !holder.is_job(question_.job)) {
                        return true;
                    }
                    if (!holder.scope.empty()) {
                        full_names.insert(holder.full_job_name());
                    }
                    gpus_.insert(*found);
                    return false;
                });
            }
            range_.narrow(fleet_.axis, answers, [] { return true; });
        };
        return home_in(expressions, take).and_then([&](const std::vector<SeriesList>&) -> Result<void> {
            if (gpus_.empty()) {
                return fail(formatted("{} has no data on GPUs of {} {}.", fleet_.source, fleet_.name(), asked_),
                            "Check the ID, or look further back with --since. dcgm-exporter reports jobs only if its "
                            "job or pod mapping is turned on.");
            }
            if (full_names.size() > 1) {
                return fail(formatted("There are {} jobs called {}.", full_names.size(), id),
                            formatted("Give one of: {}.", join(full_names, ", ")));
            }
            if (range_.from == asked_from) {
                fleet_.notes.emplace_back(
                    "The job may have started before this time range. Use --since to look further back.");
            }
            return {};
        });
    }

    [[nodiscard]] std::vector<std::string> over_steps(const std::vector<SeriesSpec>& list) const {
        return transformed(list, [&](const SeriesSpec& each) { return over_step(each); });
    }

    /// The present is asked with bare selectors, so a series that Prometheus has marked stale is absent at once.
    /// It is the largest answer of a refresh, so it is fetched beside the others.
    std::shared_future<Result<SeriesList>> ask_present(const std::vector<SeriesSpec>& list) {
        std::vector<std::string> expressions;
        for (const SeriesSpec& anchor : anchors_) {
            std::set<std::string> names;
            const auto add = [&](const SeriesSpec& wanted) {
                std::ranges::transform(wanted.names(), std::inserter(names, names.end()), &exported::Name::name);
            };
            add(anchor);
            for (const SeriesSpec& each : list) {
                if (each.exporter == anchor.exporter && each.role != SeriesRole::host_metric &&
                    each.role != SeriesRole::xid) {
                    add(each);
                }
            }
            expressions.push_back(
                selector("", {"__name__=~" + any_of(names), gpu_matcher(anchor.exporter), R"(status!~"ok|asleep")"}));
        }
        return std::async(
            [&api = api_, &pods = exporter_pods_, expressions, at = fleet_.present]() -> Result<SeriesList> {
                auto answers = api.instants(expressions, at);
                RETURN_IF_FAILED(answers);
                SeriesList all;
                for (SeriesList& each : *answers) {
                    std::ranges::move(each, std::back_inserter(all));
                }
                pods.remove_from(all);
                return all;
            });
    }

    /// The series of `list` for each step, and what is asked of the time within the steps.
    Result<std::vector<std::pair<SeriesSpec, SeriesList>>> ask_past(const std::vector<SeriesSpec>& list) {
        const FleetAxis& axis = fleet_.axis;
        const Duration grain = fleet_.idle_grain = idle_grain(axis.to - axis.from, gpus_.size());
        const Duration bits_step = std::clamp<std::int64_t>(axis.step / grain, 1, most_idle_bits) * grain;
        Queries by_step = transformed(list, [&](const SeriesSpec& each) { return std::pair(each, over_step(each)); });
        Queries by_bits;
        for (const SeriesSpec& anchor : axis.step > finest_idle_grain ? anchors_ : std::vector<SeriesSpec>()) {
            const Select chosen = select({gpu_matcher(anchor.exporter)});
            std::ranges::move(wanted_within_steps(anchor, axis, chosen), std::back_inserter(by_step));
            std::ranges::move(wanted_idle_spells(anchor.exporter, grain, bits_step, chosen),
                              std::back_inserter(by_bits));
        }
        std::vector<std::pair<SeriesSpec, SeriesList>> all;
        const auto ask = [&](const Queries& queries, const FleetAxis& on) {
            const std::vector<std::string> expressions = transformed(queries, &Queries::value_type::second);
            return api_.ranges(expressions, on, cache_).map([&](std::vector<SeriesList> answers) {
                for (std::size_t i = 0; i < answers.size(); ++i) {
                    exporter_pods_.remove_from(answers[i]);
                    all.emplace_back(queries[i].first, std::move(answers[i]));
                }
            });
        };
        return ask(by_step, axis)
            .and_then([&] { return ask(by_bits, {axis.from, axis.to, bits_step, next_multiple(axis.to, bits_step)}); })
            .map([&] { return std::move(all); });
    }

    Result<Fleet> fetch() {
        std::set<std::string> instances;
        for (const auto& [key, device] : gpus_) {
            instances.insert(instances_[key]);
        }
        const bool one_host = instances.size() == 1 && !instances.begin()->empty();
        host_matcher_ = one_host ? *instances.begin() : R"(host="")";
        auto [list, limits] =
            wanted_series(anchors_, {.all_metrics = question_.all_metrics && gpus_.size() <= most_detailed_gpus,
                                     .past_limits = question_.all_metrics,
                                     .host_metrics = question_.all_metrics && !fleet_.is_whole()});
        std::vector<SeriesSpec> all = list;
        all.insert(all.end(), limits.begin(), limits.end());
        const auto asked = ask_present(all);
        const auto is_gone = [&] { return asked.get() && asked.get()->empty(); };
        const auto scrapes =
            home_in([&] { return over_steps(anchors_); },
                    [&](const std::vector<SeriesList>& answers) { range_.narrow(fleet_.axis, answers, is_gone); });
        const auto ranges = scrapes.and_then([&](const auto&) { return ask_past(list); });
        const Result<SeriesList>& present = asked.get();
        RETURN_IF_FAILED(present);
        RETURN_IF_FAILED(ranges);
        std::map<std::string, std::vector<const TimeSeries*>> latest;
        for (const TimeSeries& series : *present) {
            latest[std::string(series.label("__name__"))].push_back(&series);
        }
        FleetBuilder builder(fleet_);
        const auto fold = [&](const SeriesSpec& each, const SeriesList& past) {
            const auto add = [&](const SeriesSpec& wanted, const TimeSeries& series, bool is_present) {
                if (each.role != SeriesRole::scrapes || gpus_.contains(key_of(device_of(series, each.exporter)))) {
                    builder.add(wanted, series, is_present);
                }
            };
            std::ranges::for_each(past, [&](const TimeSeries& series) { add(each, series, false); });
            // The past came in one unit, but the present has each name's own.
            for (const exported::Name& name : each.names()) {
                const SeriesSpec own{each.exporter, each.role, name.name, each.row, name.factor};
                std::ranges::for_each(latest[name.name], [&](const TimeSeries* series) { add(own, *series, true); });
            }
        };
        for (std::size_t i = 0; i < anchors_.size(); ++i) {
            fold(anchors_[i], (*scrapes)[i]);
        }
        for (const auto& [wanted, answer] : *ranges) {
            fold(wanted, answer);
        }
        for (const SeriesSpec& limit : limits) {
            fold(limit, {});
        }
        return with_gaps_noted(builder.finish()).and_then([&](Fleet fleet) { return finished(std::move(fleet)); });
    }

    [[nodiscard]] Result<Fleet> finished(Fleet fleet) const {
        fleet.queries = api_.queries();
        for (const std::string& warning : api_.warnings()) {
            fleet.notes.push_back(formatted("Prometheus gave a warning, so data may be missing: {}", warning));
        }
        if (fleet.gpus.empty()) {
            Failure none{formatted("{} has no data on GPUs{} {}.", fleet.source,
                                   fleet.is_whole() ? "" : " of " + fleet.name(), asked_),
                         access_.match.empty()
                             ? "Configure it to scrape `gpuscope serve --metrics-only` or dcgm-exporter, or look "
                               "further back with --since."
                             : "Check --prometheus-match, or look further back with --since."};
            fleet.notes.insert(fleet.notes.begin(), none.message());
            return fleet.is_whole() ? Result<Fleet>(std::move(fleet)) : tl::unexpected(Failure{join(fleet.notes, " ")});
        }
        if (fleet.axis.step > fleet_tile) {
            fleet.notes.push_back(formatted("Each point covers {}, so shorter stalls and throttling may be "
                                            "missed. For more detail, choose a shorter time, one host or "
                                            "one job.",
                                            duration_text(fleet.axis.step)));
        }
        if (question_.all_metrics && gpus_.size() > most_detailed_gpus) {
            fleet.notes.push_back(
                formatted("There are more than {} GPUs, so only the main metrics were read.", most_detailed_gpus));
        }
        return fleet;
    }

    QueryApi& api_;
    const Access& access_;
    const FleetQuery& question_;
    RangeCache* cache_;

    Fleet fleet_;
    std::string asked_; ///< the range, in words
    TimeRange range_;
    SeriesList surveyed_;                          ///< the labels of at least one series of every GPU, chosen or not
    std::vector<SeriesSpec> anchors_;              ///< for each exporter that there is, a series that every GPU has
    std::map<std::string, Device> gpus_;           ///< the chosen ones, by key_of
    std::map<std::string, std::string> instances_; ///< by that key, the matchers of our exporter that has it
    std::string host_matcher_;
    ExporterPods exporter_pods_;
};

} // namespace

Result<void> try_access(const Access& access) {
    return http_options(access).and_then(HttpClient::create).and_then([](HttpClient client) {
        return QueryApi(std::move(client), {}).time().map([](Instant) {});
    });
}

Result<Fleet> read_fleet(const Access& access, const FleetQuery& question, RangeCache* cache,
                         const std::stop_token& stop) {
    return http_options(access).and_then(HttpClient::create).and_then([&](HttpClient client) {
        QueryApi api(std::move(client), stop);
        Result<Fleet> fleet = FleetReader(api, access, question, cache).read();
        if (cache != nullptr && fleet) {
            cache->sweep();
        }
        return fleet;
    });
}

} // namespace gpuscope::prometheus
