#pragma once

#include <memory>
#include <optional>

#include "store/writer.hpp"

namespace gpuscope::store {

/// Commits on a thread of its own, so that a slow file system or a reader's lock delays no reading. What is
/// refused stays queued and is tried again. Once this is destroyed, the thread ends when the queue is empty.
class BackgroundWriter {
public:
    struct Status {
        bool idle = true;                       ///< all is committed
        bool full = false;                      ///< the queue is at its bound, so that nothing more should be added
        std::optional<Writer::Refusal> refusal; ///< of the last attempt
        bool gave_up = false;                   ///< after `finish`: no place takes the rest
        bool cut = false;                       ///< as Writer::is_cut; all that is added is then dropped
        std::string path;
        std::vector<std::string> moves; ///< as Relocator::moves
    };

    explicit BackgroundWriter(Writer writer);
    BackgroundWriter(const BackgroundWriter&) = delete;
    BackgroundWriter& operator=(const BackgroundWriter&) = delete;
    ~BackgroundWriter();

    void add(Batch batch);
    /// After the last batch. A full disk is no longer waited for, and the file goes back to its folder if it can.
    void finish();
    [[nodiscard]] Status status() const;
    /// The same, once all is committed or `timeout` has passed.
    [[nodiscard]] Status wait(Duration timeout) const;

private:
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

} // namespace gpuscope::store
