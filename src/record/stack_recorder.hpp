#pragma once

#include <mutex>
#include <unordered_map>
#include <variant>

#include "model/stacks.hpp"
#include "record/loop_counter.hpp"
#include "stacks/source_files.hpp"
#include "store/stack_encoder.hpp"

namespace gpuscope::record {

/// Takes a recording's stacks from whoever finds them, on any thread. It masks their text, fills Frame::code from the
/// source files, keeps the user's own files, and bounds its memory. The first sight of a file reads it.
///
/// Frames come with the outermost first. The `thread` and `stack` of a sample or sum are set here.
class StackRecorder {
public:
    explicit StackRecorder(HostRoot root) : root_(std::move(root)) {}

    /// Samples may come late, and in any order.
    void add_sample(const SampledThread& thread, std::span<const Frame> frames, StackSample sample);
    /// The same, for a stack that was read from an interpreter.
    void add_sample(const SampledThread& thread, const stacks::python::Stack& stack, const stacks::Origin& origin,
                    StackSample sample);
    void add_calls(const SampledThread& thread, std::span<const Frame> frames, CallSum sum);
    void add_wait(const SampledThread& thread, const stacks::python::Stack& stack, Wait wait);
    void add_end(const SampledThread& thread, const stacks::python::Stack& traceback, const stacks::Origin& origin,
                 ProcessEnd end);
    /// The text, in UTF-8, of the user's code that is in no file, such as a notebook's cell. Frames that come later and
    /// name `file` get their code from it, and with `shown_as` that name instead.
    void add_source(const std::string& file, std::string_view text, Language language = Language::python,
                    const std::string& shown_as = "");

    /// Gives the encoder all that has gathered.
    void store(store::StackEncoder& encoder);

private:
    using Lock = std::unique_lock<std::mutex>;
    using Place = std::shared_ptr<const stacks::python::Place>;

    struct GivenSource {
        std::string name;
        std::shared_ptr<const stacks::SourceText> text;
    };
    /// The numbers of the frames that were made of what callers gave. The second map of each is for innermost frames.
    struct Known {
        std::array<std::map<Frame, std::uint32_t>, 2> frames;
        std::array<std::unordered_map<Place, std::uint32_t>, 2> places;
        /// By thread: the callers in its last sample, most of which the next one will have too.
        std::unordered_map<std::uint32_t, std::vector<std::pair<Place, StackId>>> callers;
        std::unordered_map<std::uint32_t, std::shared_ptr<const std::vector<LoopCounter::Loop>>> loops; ///< by frame
    };

    std::uint32_t thread_number(SampledThread thread);
    StackId stack_number(Lock& lock, int pid, std::span<const Frame> frames);
    StackId stack_number(Lock& lock, std::uint32_t thread, const stacks::python::Stack& stack,
                         const stacks::Origin& origin);
    /// These three unlock while they read files or memory.
    std::uint32_t new_frame(Lock& lock, Frame frame, bool is_innermost, const stacks::Origin& origin,
                            const stacks::python::Place* place = nullptr);
    stacks::Origin origin_of(Lock& lock, int pid);
    void count_loops(Lock& lock, int tid, const stacks::python::Stack& stack, const StackSample& sample);
    void keep_source(const std::string& file, const std::shared_ptr<const stacks::SourceText>& text);
    [[nodiscard]] bool is_full() const;

    HostRoot root_;
    stacks::SourceFiles files_;
    std::mutex mutex_;
    StackInterner interner_;
    Known known_;
    int unlocked_ = 0; ///< calls that hold some of the interner's numbers
    std::map<std::string, GivenSource> given_;
    std::size_t given_bytes_ = 0;
    std::size_t kept_bytes_ = 0;
    std::vector<StackSample> samples_;
    std::vector<std::variant<CallSum, LoopTurns, Wait, ProcessEnd>> rows_;
    LoopCounter counter_; ///< Only the thread that samples Python uses it, so it needs no lock.
};

} // namespace gpuscope::record
