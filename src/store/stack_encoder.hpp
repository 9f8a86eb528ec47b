#pragma once

#include <map>

#include "model/stacks.hpp"
#include "store/batch.hpp"

namespace gpuscope::store {

/// Turns stacks into rows, with as much of their table as they refer to. A recording gains its tables for stacks with
/// the first of them.
class StackEncoder {
public:
    explicit StackEncoder(Instant start) : start_(start) {}

    void add(const StackTable& table, const StackSample& sample);
    void add(const StackTable& table, const CallSum& sum);
    void add(const StackTable& table, const LoopTurns& row);
    void add(const StackTable& table, const Wait& wait);
    void add(const StackTable& table, const ProcessEnd& end);
    /// Those that are new, or have been emptied.
    void add_sources(const StackTable& table);
    /// What is added from now on refers to another table.
    void forget_table() { ids_ = {}; }
    [[nodiscard]] std::size_t bytes() const { return batch_.bytes() + (samples_.size() * sizeof(Entry)); }
    /// Moves all that was added since the last call.
    void move_to(Batch& batch);

private:
    struct Entry {
        std::int64_t from_ms = 0;
        std::int64_t to_ms = 0;
        std::int64_t thread = 0;
        std::int64_t stack = 0;
        std::int64_t state = 0;
    };
    /// The file's numbers for the table's. 0 stands for one that has no row yet.
    struct Ids {
        std::vector<std::int64_t> frames;
        std::vector<std::int64_t> stacks;
        std::vector<std::int64_t> threads;
        std::map<std::string, std::int64_t> texts;
    };

    void add_row(const char* sql, std::vector<Value> values);
    void add_samples(std::span<Entry> samples);
    Value text_id(const std::string& text);
    std::int64_t frame_id(const StackTable& table, std::uint32_t place);
    std::int64_t stack_id(const StackTable& table, StackId stack);
    std::int64_t thread_id(const StackTable& table, std::uint32_t place);
    [[nodiscard]] std::int64_t milliseconds(Instant time) const { return (std::max(time, start_) - start_) / 1ms; }

    Instant start_;
    Batch batch_;
    std::vector<Entry> samples_;
    Ids ids_;
    std::map<std::string, std::size_t> source_sizes_;
    bool has_tables_ = false;
    std::int64_t last_text_ = 0;
    std::int64_t last_frame_ = 0;
    std::int64_t last_stack_ = 0;
    std::int64_t last_thread_ = 0;
    std::int64_t sample_rows_ = 0;
};

} // namespace gpuscope::store
