#include "record/output.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "record/files.hpp"
#include "store/relocator.hpp"

namespace gpuscope::record {
namespace {

/// For a reader that sits on its lock, or a file server that does not answer.
constexpr Duration closing_timeout = 1h;

} // namespace

Output::Output(const Plan& plan, Say say)
    : asked_path_(output_path(plan)), force_(plan.force), job_is_running_(plan.root.reaper_pid != 0),
      tasks_may_clash_(own_assignment().is_one_of_several() && output_folder(plan).empty()), rotation_(plan.rotation),
      say_(std::move(say)), encoder_(plan.start.instant) {
    make_folders(plan);
}

Result<store::Writer> Output::create(const std::string& path, const RecordingInfo& info) {
    const bool rotates = rotation_.period > 0s;
    const store::Batch first = store::Encoder(info.start.instant).take(info);
    const auto at = [&](const std::string& place, IfExists if_exists) -> Result<store::Writer> {
        auto writer = store::Writer::create(place, if_exists, first);
        RETURN_IF_FAILED(writer.and_then([](store::Writer& made) { return made.publish(); }));
        return writer;
    };
    auto writer = at(path, force_ && !rotates && !writer_ ? IfExists::replace : IfExists::next_free);
    if (!writer && rotates) { // The disk may be full of parts, one of which is about to be surplus.
        const std::size_t keep = rotation_.keep_count - (rotation_.keep_count > 1 ? 1 : 0);
        prune_parts(asked_path_, path_, {.keep_count = keep, .keep_age = rotation_.keep_age}, info.start.unix_time);
        return at(path, IfExists::next_free);
    }
    // A job that is already running cannot wait for a better -o. Whoever gives /dev/null wants no recording.
    if (!writer && job_is_running_ && path != "/dev/null") {
        for (const std::string& spare : store::spare_paths(path)) {
            if (auto elsewhere = at(spare, IfExists::next_free)) {
                say_({News::Kind::warning,
                      formatted("{} The recording goes to {}.", writer.error().cause, elsewhere->path())});
                store::leave_link(path, elsewhere->path());
                return elsewhere;
            }
        }
    }
    return writer;
}

Result<void> Output::open(const RecordingInfo& info) {
    const bool rotates = rotation_.period > 0s;
    const std::string wanted = rotates ? part_path(asked_path_, info.start.unix_time) : asked_path_;
    if (std::error_code ignored; writer_ && is_cut() && std::filesystem::file_size(path_, ignored) == 0) {
        std::filesystem::remove(path_, ignored);
    }
    auto writer = create(wanted, info);
    RETURN_IF_FAILED(writer);
    const std::string path = writer->path();
    if (path != wanted && !rotates &&
        std::filesystem::path(path).parent_path() == std::filesystem::path(wanted).parent_path()) {
        say_(
            {News::Kind::warning,
             formatted("{} exists, so this recording is {}. Use --force to overwrite instead.{}", wanted, path,
                       tasks_may_clash_ ? " If -o ends with a /, each task of the job gets its own file in that folder."
                                        : "")});
    }
    if (rotates) {
        point_at_part(asked_path_, path);
        prune_parts(asked_path_, path, rotation_, info.start.unix_time);
    }
    path_ = path;
    moves_told_ = 0;
    encoder_.restart(info.start.instant);
    std::erase_if(earlier_writers_, [](const auto& earlier) { return earlier->status().idle; });
    if (writer_) {
        earlier_writers_.push_back(std::move(writer_));
    }
    writer_ = std::make_unique<store::BackgroundWriter>(std::move(*writer));
    say_({News::Kind::started, same_file(asked_path_, path_) ? asked_path_ : path_});
    return {};
}

void Output::tell_of_moves(const store::BackgroundWriter::Status& status) {
    for (; moves_told_ < status.moves.size(); ++moves_told_) {
        say_({News::Kind::warning, status.moves[moves_told_]});
        say_({News::Kind::started, path_ = status.path});
    }
}

void Output::flush(const RecordingInfo& info) {
    const auto status = writer_->status();
    tell_of_moves(status);
    const bool in_trouble = status.refusal && (!status.refusal->by_reader || status.full);
    if (in_trouble && !std::exchange(warned_, true)) {
        say_({News::Kind::warning, status.refusal->by_reader
                                       ? formatted("Another program has kept {} locked for so long that readings are "
                                                   "being dropped. Close the file in that program.",
                                                   path_)
                                       : formatted("{} cannot be written: {}. Readings are kept in memory for now. "
                                                   "Unless space is freed soon, the recording moves to another folder.",
                                                   path_, status.refusal->cause)});
    }
    writer_->add(encoder_.take(info));
}

Result<void> Output::close(store::BackgroundWriter& writer) {
    writer.finish();
    const Instant limit = now() + closing_timeout;
    for (bool told = false; now() < limit;) {
        const auto status = writer.wait(500ms);
        if (status.cut && &writer == writer_.get()) {
            return fail(
                formatted("Another program emptied {} just before the end, so the recording is lost.", status.path),
                "Give -o a path in a folder that the job does not write to.");
        }
        if (status.idle) {
            return {};
        }
        if (status.gave_up) {
            return fail(formatted("{} could not be finished: {}.", status.path, status.refusal->cause),
                        exists(status.path)
                            ? "No other folder had free space. You can still read the part that was written."
                            : "The recording is lost.");
        }
        if (status.refusal && status.refusal->by_reader && !std::exchange(told, true)) {
            say_({News::Kind::warning,
                  formatted(
                      "Another program is reading {}. The recording will be finished when that program's query ends.",
                      status.path)});
        }
    }
    return fail(formatted("{} stayed locked, and could not be finished.", writer.status().path),
                "You can still read the part that was written.");
}

Result<void> Output::close() {
    Result<void> result = close(*writer_);
    tell_of_moves(writer_->status());
    for (const auto& earlier : earlier_writers_) {
        result = close(*earlier).and_then([&] { return result; });
    }
    return result;
}

} // namespace gpuscope::record
