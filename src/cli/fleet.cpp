#include "cli/fleet.hpp"

#include <ctime>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/fleet_document.hpp"
#include "present/document/report_document.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/comparison_words.hpp"

namespace gpuscope::cli {
namespace {

using prometheus::TimeSpec;

/// `zone` is what follows the time: nothing for the local one, "Z", or "+01:00". None for a day such as 31 February.
std::optional<Instant> instant_of(std::tm parts, const char* zone) {
    std::tm offset{};
    const char* const rest = *zone == '\0' ? zone : strptime(zone, "%z", &offset);
    if (rest == nullptr || *rest != '\0') {
        return std::nullopt;
    }
    const int day = parts.tm_mday;
    const std::time_t seconds = *zone == '\0' ? std::mktime(&parts) : timegm(&parts) - offset.tm_gmtoff;
    return parts.tm_mday == day ? std::optional(Instant(std::chrono::seconds(seconds))) : std::nullopt;
}

Result<TimeSpec> parse_when(const std::string& text) {
    // A bare 6 is more likely meant as hours than as seconds.
    if (const auto ago = parse_duration(text); ago && (*ago == 0s || !parse_number<double>(trim(text)))) {
        return TimeSpec{.ago = *ago};
    }
    for (const char* form :
         {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
        std::tm parts{.tm_isdst = -1};
        const char* const zone = strptime(text.c_str(), form, &parts);
        if (const auto at = zone != nullptr ? instant_of(parts, zone) : std::nullopt) {
            return TimeSpec{.at = at};
        }
    }
    return fail(formatted("'{}' is neither a duration nor a date.", text),
                "Give a value such as 90m, 6h, 7d, 2026-01-31, '2026-01-31 09:30' or 2026-01-31T09:30:00Z.");
}

Option name_option(std::string names, std::string value, std::string help, std::string& target) {
    return text_option(std::move(names), std::move(value), std::move(help), target,
                       Failure{"It is empty.", "Give a value, or leave the option out."});
}

Result<int> print_in_form(const Fleet& fleet, const Report& report, const ReportOutput& output) {
    const waste::Summary summary = waste::summarise(fleet);
    if (output.json) {
        return print(with_fleet(report_json(report), fleet_json(fleet, summary)));
    }
    TextLines out = output_lines();
    doc::Document document = fleet.is_whole() ? doc::fleet_document(fleet, summary) : doc::report_document(report);
    if (!fleet.is_whole()) {
        std::ranges::move(doc::waste_sections(fleet, summary), std::back_inserter(document.sections));
    }
    write_document(out, document, {.all = output.all});
    return print(out);
}

} // namespace

std::vector<Option> fleet_options(FleetInput& fleet) {
    prometheus::Access& access = fleet.access;
    std::vector<Option> options{
        {"--since", "TIME", "Start this long ago, or at this date (default: 6h, or 7d for a job)",
         [&fleet](const std::string& text) {
             fleet.has_since = true;
             return parse_when(text).map([&](const TimeSpec& when) { fleet.question.since = when; });
         }},
        name_option("--prometheus-token-file", "FILE",
                    "A file that holds a bearer token (or set GPUSCOPE_PROMETHEUS_TOKEN)", access.token_file),
        name_option("--prometheus-user", "NAME", "The user for basic authentication (or set GPUSCOPE_PROMETHEUS_USER)",
                    access.user),
        name_option("--prometheus-password-file", "FILE",
                    "A file that holds that user's password (or set GPUSCOPE_PROMETHEUS_PASSWORD)",
                    access.password_file),
        name_option("--prometheus-ca-file", "FILE", "Trust the certificates in this file instead of the system's",
                    access.tls.ca),
        name_option("--prometheus-cert-file", "FILE", "A client certificate, if the server requires one",
                    access.tls.certificate),
        name_option("--prometheus-key-file", "FILE", "The certificate's private key, if it is in a separate file",
                    access.tls.key),
        name_option("--prometheus-match", "LABELS", R"(Only the series with these labels, as in 'cluster="a"')",
                    access.match),
        duration_option("--prometheus-timeout", "How long one query may take (default: 30s)", access.timeout, 100ms,
                        1h)};
    for (Option& option : options) {
        option = noted(option, fleet.option);
    }
    options.insert(options.begin(),
                   parsed_option("--prometheus", "URL",
                                 "Read a cluster's GPUs from this Prometheus server, instead of a FILE", access.url,
                                 Url::parse));
    return under_heading("Options for reading from Prometheus", std::move(options));
}

std::vector<Option> fleet_report_options(FleetInput& fleet) {
    prometheus::FleetQuery& question = fleet.question;
    std::vector<Option> options = fleet_options(fleet);
    const auto set_step = [&question](const std::string& text) -> Result<void> {
        Duration step{};
        RETURN_IF_FAILED(duration_option("", "", step, 1s, 24h).set(text));
        question.step = std::chrono::round<std::chrono::seconds>(step);
        return {};
    };
    const std::vector<Option> own{
        parsed_option("--until", "TIME", "Stop this long ago, or at this date (default: now)", question.until,
                      parse_when),
        name_option("--job", "ID", "Only this Slurm job, pod or container", question.job),
        name_option("--host", "NAME", "Only this host", question.host),
        {"--step", "TIME", "The time between data points (default: chosen to suit the range)", set_step}};
    std::ranges::transform(own, std::inserter(options, options.begin() + 2),
                           [&](const Option& option) { return noted(option, fleet.option); });
    return under_heading(options.front().group, options);
}

Result<void> check_fleet_options(const FleetInput& fleet, const Input& files) {
    if (!fleet.wanted()) {
        return fleet.option.empty() ? Result<void>()
                                    : fail(formatted("{} needs --prometheus.", fleet.option), "Add --prometheus URL.");
    }
    if (!files.files.empty()) {
        return fail("--prometheus cannot be combined with a FILE.", "Leave one out.");
    }
    if (files.from || files.to) {
        return fail("--from and --to apply only to a FILE.", "With --prometheus, give --since and --until.");
    }
    if (fleet.access.tls != TlsFiles() && !fleet.access.url.is_https()) {
        return fail("Certificate and key files are only used with HTTPS.", "Begin the URL with https://.");
    }
    if (!fleet.access.tls.key.empty() && fleet.access.tls.certificate.empty()) {
        return fail("--prometheus-key-file needs a certificate.", "Give --prometheus-cert-file too.");
    }
    return {};
}

Result<void> check_access(const prometheus::Access& access) {
    return prometheus::http_options(access).and_then(HttpClient::create).map([&](const HttpClient& client) {
        if (!client.options().authorization.empty() && !access.url.is_https() && !access.url.is_loopback()) {
            complain(
                formatted("The credentials are sent to {} unencrypted. Use HTTPS to protect them.", access.url.origin));
        }
    });
}

Result<int> report_fleet(const FleetInput& input, const ReportOutput& output) {
    prometheus::FleetQuery question = input.question;
    if (!input.has_since) {
        const TimeSpec& until = question.until;
        const Duration length = question.job.empty() ? question.since.ago : prometheus::usual_job_since;
        question.since = {until.ago + length, until.at ? std::optional(*until.at - length) : std::nullopt};
    }
    // The summary of a whole fleet needs neither the other metrics nor a diagnosis of each GPU.
    question.all_metrics = !question.job.empty() || !question.host.empty() || output.json || !output.fail_on.empty();
    auto read = check_access(input.access).and_then([&] { return prometheus::read_fleet(input.access, question); });
    RETURN_IF_FAILED(read);
    if (read->gpus.empty()) {
        return fail(join(read->notes, " "), "");
    }
    const auto fleet = std::make_shared<const Fleet>(std::move(*read));
    const std::unique_ptr<Recording> recording = prometheus::as_recording(fleet);
    const auto report = question.all_metrics ? make_report(*recording) : Report();
    RETURN_IF_FAILED(report);
    const auto make_page = [&] {
        const waste::Summary summary = waste::summarise(*fleet);
        return fleet->is_whole()
                   ? fleet_html(fleet_json(*fleet, summary, true))
                   : report_html({{*recording}, fleet->name(), *report}, doc::waste_sections(*fleet, summary));
    };
    if (output.html.path.empty()) {
        RETURN_IF_FAILED(print_in_form(*fleet, *report, output));
    } else {
        RETURN_IF_FAILED(write_html(output.html, {}, make_page));
    }
    return gate_status("--fail-on", check_conditions(report->diagnosis, output.fail_on));
}

} // namespace gpuscope::cli
