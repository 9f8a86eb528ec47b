#include "server/fleet_source.hpp"

#include <list>
#include <mutex>

#include "platform/clock.hpp"
#include "present/json/report_json.hpp"

namespace gpuscope::server {
namespace {

using FleetPointer = std::shared_ptr<const Fleet>;
using prometheus::TimeSpec;

constexpr std::size_t most_kept = 8;
/// A script's requests for the same part then agree on when it begins.
constexpr Duration part_life = 10s;
constexpr double most_since_seconds = 366 * 86400;
constexpr double latest_seconds = 1e10;

/// What was read at one time, served like a finished recording.
class Part : public Source {
public:
    explicit Part(FleetPointer fleet) : fleet_(std::move(fleet)) {}

    [[nodiscard]] std::string name() const override { return fleet_->name(); }
    BorrowedRecording borrow(Processes /*processes*/) override { return {prometheus::as_recording(fleet_), Instant()}; }
    Result<std::string> properties_json() override { return api::properties_json({*prometheus::as_recording(fleet_)}); }

    /// It never grows, so nobody is kept. The stream's heartbeat still tells a page that the server lives.
    void subscribe(Subscriber subscriber) override {
        std::vector<Subscriber> none;
        admit(none, std::move(subscriber),
              event_text("grown", api::growth_json(prometheus::as_recording(fleet_)->info())));
    }

private:
    FleetPointer fleet_;
};

class FleetSource : public Part {
public:
    FleetSource(prometheus::Access access, TimeSpec since)
        : Part(std::make_shared<const Fleet>()), access_(std::move(access)), since_(since) {}

    void stop() override { stop_.request_stop(); }
    [[nodiscard]] api::Mode mode() const override { return api::Mode::fleet; }
    [[nodiscard]] std::string name() const override { return access_.url.text(); }

    tl::expected<std::shared_ptr<Source>, Response> part(const Target& target) override {
        // That this is a fleet can be told while Prometheus is away.
        const bool of_whole = target["host"].empty() && target["job"].empty();
        const std::string_view route = std::string_view(target.path).substr(target.path.rfind('/') + 1);
        if (route == "fleet" || route == "doctor" || route == "metrics" ||
            (of_whole && (route == "meta" || route == "events"))) {
            return nullptr;
        }
        return read(target, true).map([](FleetPointer fleet) -> std::shared_ptr<Source> {
            return std::make_shared<Part>(std::move(fleet));
        });
    }

    std::optional<Response> fleet(const Target& target) override {
        const auto fleet = read(target, !target["host"].empty() || !target["job"].empty());
        return fleet ? Response{.body = api::one_line(fleet_json(**fleet, waste::summarise(**fleet),
                                                                 !target["document"].empty())) +
                                        '\n'}
                     : fleet.error();
    }

private:
    struct Kept {
        prometheus::FleetQuery question;
        std::mutex mutex; ///< for the rest
        prometheus::RangeCache cache;
        Result<FleetPointer> last;
        Instant read_at; ///< when that ended
    };

    [[nodiscard]] Result<prometheus::FleetQuery> question_of(const Target& target, bool all_metrics) const {
        const auto since = target.number("since", 0, 1, most_since_seconds);
        const auto until = target.number("until", 0, 1, latest_seconds);
        RETURN_IF_FAILED(since);
        RETURN_IF_FAILED(until);
        prometheus::FleetQuery question{.since = *since > 0 ? TimeSpec{from_seconds(*since)} : since_,
                                        .host = std::string(target["host"]),
                                        .job = std::string(target["job"]),
                                        .all_metrics = all_metrics};
        question.since.ago = std::max(question.since.ago, question.job.empty() ? 0s : prometheus::usual_job_since);
        if (*until > 0) {
            question.until.at = Instant(from_seconds(*until));
            question.since.at = question.since.at.value_or(*question.until.at - question.since.ago);
        }
        return question;
    }

    std::shared_ptr<Kept> kept_for(const prometheus::FleetQuery& question) {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find(kept_, question, [](const auto& each) { return each->question; });
        if (found != kept_.end()) {
            kept_.splice(kept_.begin(), kept_, found);
        } else {
            kept_.emplace_front(std::make_shared<Kept>())->question = question;
            kept_.resize(std::min(kept_.size(), most_kept));
        }
        return kept_.front();
    }

    tl::expected<FleetPointer, Response> read(const Target& target, bool all_metrics) {
        const auto question = question_of(target, all_metrics);
        if (!question) {
            return tl::unexpected(error_response(Status::bad_request, question.error()));
        }
        const Instant asked_at = now();
        const std::shared_ptr<Kept> kept = kept_for(*question);
        const std::scoped_lock lock(kept->mutex);
        const bool rolls = !question->until.at && !all_metrics;
        const bool lasts =
            !rolls && kept->last && *kept->last && (question->until.at || asked_at < kept->read_at + part_life);
        // Those who waited for another's reading share it, so many pages cost Prometheus no more than one.
        if (kept->read_at <= asked_at && !lasts) {
            kept->last = prometheus::read_fleet(access_, *question, rolls ? &kept->cache : nullptr, stop_.get_token())
                             .map([](Fleet fleet) { return std::make_shared<const Fleet>(std::move(fleet)); });
            kept->read_at = now();
        }
        return kept->last.map_error(
            [](const Failure& failure) { return error_response(Status::bad_gateway, failure); });
    }

    const prometheus::Access access_;
    const TimeSpec since_;
    std::stop_source stop_;
    std::mutex mutex_;                      ///< for the next
    std::list<std::shared_ptr<Kept>> kept_; ///< the last used first
};

} // namespace

std::unique_ptr<Source> fleet_source(prometheus::Access access, prometheus::TimeSpec since) {
    return std::make_unique<FleetSource>(std::move(access), since);
}

} // namespace gpuscope::server
