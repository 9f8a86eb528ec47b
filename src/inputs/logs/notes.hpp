#pragma once

#include "base/failure.hpp"
#include "base/text.hpp"

namespace gpuscope::logs {

/// A line of a file.
struct Place {
    std::string_view path;
    std::int64_t line = 0;

    [[nodiscard]] std::string text() const { return formatted("line {} of {}", line, path); }
};

/// Something that may happen any number of times, in the words that follow its count.
struct NoteKind {
    std::string_view one;
    std::string_view many;
};

/// All that was skipped or assumed, in a size that does not grow with the log.
class Notes {
public:
    /// Keeps the first place and example. `kind` is known by its address.
    void count(const NoteKind& kind, Place place, std::string_view example = {});
    /// Said once, however often it is added.
    void add(std::string_view sentence);
    void ignore_column(const std::string& name);
    [[nodiscard]] std::vector<std::string> sentences() const;

private:
    struct Tally {
        const NoteKind* kind = nullptr;
        std::size_t count = 0;
        std::string first;
    };

    std::vector<std::string> sentences_;
    std::vector<Tally> tallies_;
    std::vector<std::string> ignored_columns_;
};

/// The start of a file's text, in quotes, safe to print.
std::string excerpt(std::string_view text);
/// `why` is a clause.
tl::unexpected<Failure> no_log(std::string_view path, std::string_view why, std::string_view remedy = {});

} // namespace gpuscope::logs
