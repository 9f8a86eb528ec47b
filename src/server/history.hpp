#pragma once

#include <deque>
#include <memory>

#include "model/selection.hpp"
#include "server/source.hpp"

namespace gpuscope::server {

/// The last hour of live samples, as a Recording, so that series, reports and exports work as they do on a file.
/// Most samples are kept as the readings that changed. If they still outgrow `most_bytes`, less than an hour is kept.
class History {
public:
    static constexpr std::size_t usual_most_bytes = std::size_t{48} << 20U;

    /// Time counts from the sample's anchor.
    History(const Sample& blank, Duration interval, std::size_t most_bytes = usual_most_bytes);

    void add(const Sample& sample);
    /// What it holds now. Later samples do not disturb it, so another thread may read it. `processes`
    /// names no GPUs.
    [[nodiscard]] BorrowedRecording copy(const Selection& processes = {}) const;

    [[nodiscard]] const RecordingInfo& info() const { return info_; }
    [[nodiscard]] std::size_t bytes() const { return bytes_; }

private:
    struct Frame;
    class Copy;
    using Frames = std::deque<std::shared_ptr<const Frame>>;

    void forget_oldest();

    RecordingInfo info_;
    Instant first_;
    std::size_t most_bytes_;
    std::size_t bytes_ = 0;
    Frames frames_;                       ///< The first is whole.
    std::shared_ptr<const Sample> whole_; ///< the last that was kept whole
    std::size_t since_whole_ = 0;
    std::vector<Reading> readings_; ///< of the last sample
};

} // namespace gpuscope::server
