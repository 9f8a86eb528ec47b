#pragma once

#include <unordered_map>

#include "model/recording.hpp"
#include "model/stacks.hpp"
#include "store/open.hpp"

namespace gpuscope::store {

/// Reads a file's stacks. It numbers them anew, and leaves out whatever refers to something that the file lacks, so its
/// table is sound whatever the file holds. It holds no lock while it visits.
class StackReader {
public:
    /// `ranks` is what `read_ranks` last gave.
    StackReader(const Database& database, Damage damage, const std::map<int, int>& ranks)
        : database_(database), damage_(damage), ranks_(ranks) {}

    /// As Recording::stack_table.
    std::shared_ptr<const StackTable> table();
    /// The file has grown, so the next call of `table` reads on.
    void outdate() { is_current_ = false; }
    /// As Recording::read_stacks.
    void read(const RecordingInfo& info, Instant from, Instant to, const StackVisitor& visit);

private:
    /// Our numbers for the file's.
    using Numbers = std::unordered_map<std::int64_t, std::uint32_t>;
    struct Range {
        Instant start; ///< of the recording
        Instant from;
        Instant to;
    };

    /// Takes the rows whose rowid is above `last` and at most `most`. Between some of them it calls `unlocked`.
    void each_row(std::string_view table, std::string_view columns, std::int64_t& last, std::int64_t most,
                  const std::function<void(const Statement&)>& take, const std::function<void()>& unlocked = {}) const;
    void read_new_rows();
    void add_stack(const Statement& row);
    [[nodiscard]] std::string text_at(const Statement& row, int column) const;
    void decode(const Statement& row, Instant start, std::vector<StackSample>& samples) const;
    void read_samples(Instant start, Instant from, Instant to, const StackVisitor& visit) const;
    void read_calls(const RecordingInfo& info, Instant from, Instant to, const StackVisitor& visit) const;
    /// Visits the rows of a table that begins with the columns from_ms, to_ms, thread and stack, if the file has it.
    template <class Row>
    void read_spans(const Range& range, std::string_view table, std::string_view columns,
                    const std::function<void(const Row&)>& visit, bool (*fill)(const Statement&, Row&)) const;

    const Database& database_;
    Damage damage_;
    const std::map<int, int>& ranks_;
    bool is_current_ = false;
    std::shared_ptr<const StackTable> table_;
    StackInterner interner_;
    std::unordered_map<std::int64_t, std::string> texts_;
    Numbers frames_;
    Numbers stacks_{{0, 0}};
    Numbers threads_;
    std::vector<int> depths_{0}; ///< by StackId
    std::map<std::string_view, std::int64_t> last_rows_;
};

} // namespace gpuscope::store
