#pragma once

#include <functional>
#include <memory>

#include "record/plan.hpp"
#include "store/background_writer.hpp"
#include "store/encoder.hpp"

namespace gpuscope::record {

using Say = std::function<void(const News&)>;

/// The file, or the series of files, that a recorder fills. It tells the user what goes wrong there.
class Output {
public:
    Output(const Plan& plan, Say say);

    /// Starts a file at `info.start`: the first, or after a `flush` the next of a rotation.
    Result<void> open(const RecordingInfo& info);
    [[nodiscard]] const std::string& path() const { return path_; }

    /// Whether so much is waiting to be written that nothing should be added.
    [[nodiscard]] bool full() const { return writer_->status().full; }
    /// Whether another program has emptied the file. `open` then starts another.
    [[nodiscard]] bool is_cut() const { return writer_->status().cut; }
    store::Encoder& encoder() { return encoder_; }
    /// Queues all that the encoder has.
    void flush(const RecordingInfo& info);
    /// Waits a moment for the queue to empty.
    void wait_for_room() const { std::ignore = writer_->wait(100ms); }
    /// After the last flush: waits until all is in the file.
    Result<void> close();

private:
    Result<void> close(store::BackgroundWriter& writer);
    Result<store::Writer> create(const std::string& path, const RecordingInfo& info);
    void tell_of_moves(const store::BackgroundWriter::Status& status);

    std::string asked_path_;
    bool force_;
    bool job_is_running_;
    bool tasks_may_clash_;
    Rotation rotation_;
    Say say_;
    std::string path_;
    store::Encoder encoder_;
    std::unique_ptr<store::BackgroundWriter> writer_;
    std::vector<std::unique_ptr<store::BackgroundWriter>> earlier_writers_; ///< of parts that are not finished yet
    std::size_t moves_told_ = 0;
    bool warned_ = false;
};

} // namespace gpuscope::record
