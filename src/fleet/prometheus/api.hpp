#pragma once

// Prometheus's HTTP API: authentication and parallel queries.

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "fleet/prometheus/reply.hpp"
#include "model/fleet.hpp"
#include "platform/http_client.hpp"

namespace gpuscope::prometheus {

/// It holds no secret. Where it names no file, they come from GPUSCOPE_PROMETHEUS_TOKEN, _USER and _PASSWORD.
struct Access {
    Url url;
    std::string token_file;
    std::string user;
    std::string password_file;
    TlsFiles tls;
    std::string match; ///< label matchers for every query, such as cluster="a"
    Duration timeout = 30s;
};

/// The secrets are read now, so that a server picks up a token that was renewed.
Result<HttpOptions> http_options(const Access& access);

/// Text in quotes, as PromQL wants it.
std::string string_literal(std::string_view text);

using SeriesList = std::vector<TimeSeries>;

/// The past does not change, so whoever asks again for a window that has moved on needs only its end.
class RangeCache {
public:
    /// Forgets what was not asked for since the last call.
    void sweep() {
        std::erase_if(entries_, [](auto& entry) { return !std::exchange(entry.second.used, false); });
    }

private:
    friend class QueryApi;
    struct CachedRange {
        Instant first;
        Instant settled; ///< No later point is to be trusted.
        SeriesList answer;
        bool used = false;
    };
    std::map<std::string, CachedRange> entries_; ///< by the expression, which has the step in it
};

class QueryApi {
public:
    /// The most points that Prometheus gives for a series in one answer.
    static constexpr std::int64_t most_points = 11'000;

    QueryApi(HttpClient client, std::stop_token stop) : client_(std::move(client)), stop_(std::move(stop)) {}

    /// By its clock, which is the one that the samples have.
    Result<Instant> time();
    /// The label sets of what may have samples in that time. It reads no samples, so it is quick for any range.
    Result<SeriesList> label_sets(const std::vector<std::string>& selectors, Instant from, Instant to);
    /// An answer for each expression. Several are asked at once.
    Result<std::vector<SeriesList>> instants(const std::vector<std::string>& expressions, Instant at);
    /// Likewise. With a cache, the axis's times must be multiples of its step.
    Result<std::vector<SeriesList>> ranges(const std::vector<std::string>& expressions, const FleetAxis& axis,
                                           RangeCache* cache);

    [[nodiscard]] std::size_t queries() const { return queries_; }
    /// Of all answers so far. With one, data may be missing.
    [[nodiscard]] const std::set<std::string>& warnings() const { return warnings_; }

private:
    Result<Reply> ask(std::string_view route, HttpForm form, const std::stop_token& stop);
    Result<SeriesList> range(const std::string& expression, const FleetAxis& axis, RangeCache::CachedRange& kept,
                             const std::stop_token& stop);
    /// Stops the others at the first failure.
    Result<std::vector<SeriesList>> in_parallel(std::size_t count, const auto& work);

    HttpClient client_;
    std::stop_token stop_;
    std::mutex mutex_; ///< for the next two
    std::size_t queries_ = 0;
    std::set<std::string> warnings_;
};

} // namespace gpuscope::prometheus
