#include <thread>

#include <unistd.h>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "platform/clock.hpp"
#include "record/marks/file.hpp"
#include "record/marks/line.hpp"
#include "record/marks/script.hpp"
#include "store/catalogue.hpp"

namespace gpuscope::cli {
namespace {

struct MarkArguments {
    std::string name;
    std::string begin;
    bool end = false;
    std::string to;
    std::string writer;
};

Result<int> run_mark(const MarkArguments& options) {
    const Duration time = anchor_now().unix_time;
    const MarkKind kind = options.end ? MarkKind::end : options.begin.empty() ? MarkKind::step : MarkKind::begin;
    const auto line = [&](const std::string& writer) {
        return marks::line_of(kind, options.name + options.begin, options.writer.empty() ? writer : options.writer,
                              time);
    };
    if (options.to.empty()) {
        if (const std::string path = environment_variable(marks::variable).value_or(""); !path.empty()) {
            marks::append(path, line(marks::process_writer(marks::calling_script(HostRoot(), getpid()))));
        }
        return exit_ok;
    }
    for (const Instant limit = now() + 5s; !exists(options.to) && now() < limit;) {
        std::this_thread::sleep_for(10ms); // `record &` may be starting.
    }
    return store::peek_info(options.to).map([&](const RecordingInfo& info) {
        // A script must not die of a recorder that has.
        if (info.hostname != hostname()) {
            complain(formatted("Nothing was marked: {} is recorded on {}. Run `gpuscope mark` on that host.",
                               options.to, info.hostname));
        } else if (!base_name(info.marks_path).starts_with(marks::file_prefix) ||
                   !marks::append(info.marks_path, line(""))) {
            complain(formatted("Nothing was marked: {} is not being recorded, or another user is recording it.",
                               options.to));
        }
        return exit_ok;
    });
}

} // namespace

Command mark_command() {
    const auto options = std::make_shared<MarkArguments>();
    return {
        .name = "mark",
        .options = {text_option("NAME", "NAME", "End the current step, and start one with this name", options->name),
                    text_option("--begin", "NAME", "Start a nested step inside the current one", options->begin),
                    flag("--end", "End the innermost step that --begin started, or else the current step",
                         options->end),
                    text_option("--to", "FILE", "The recording to mark, if this command runs outside the recorded job",
                                options->to),
                    text_option("--writer", "NAME",
                                "Keep the steps of parallel workers apart, by giving each worker a NAME",
                                options->writer)},
        .run = [options] { return run_mark(*options); },
        .check = [options]() -> Result<void> {
            const int names = (trim(options->name).empty() ? 0 : 1) + (trim(options->begin).empty() ? 0 : 1);
            if (options->end ? options->begin.empty() : names == 1) {
                return {};
            }
            return fail("Give exactly one of NAME, --begin NAME or --end.", "");
        }};
}

} // namespace gpuscope::cli
