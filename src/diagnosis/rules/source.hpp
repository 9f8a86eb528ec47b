#pragma once

// What the user's source says about a stack: which loops it is in, and what runs beside it.

#include "diagnosis/lines/roles.hpp"
#include "diagnosis/rules/statements.hpp"

namespace gpuscope::rules {

/// A loop that a stack is in.
struct OpenLoop {
    const Frame* frame = nullptr; ///< the line of the loop's own function that is running
    int line = 0;                 ///< of its header
    knowledge::Loop kind = knowledge::Loop::any;
};

struct Surroundings {
    std::vector<OpenLoop> loops; ///< the outermost first
    /// It is in a loop, a framework calls it, or its source is missing. Otherwise it runs once.
    bool may_repeat = false;
    std::string_view nearby; ///< as in knowledge::Where, but with its spaces
    /// The array that its line takes is named nowhere else nearby, so it is the same every time.
    bool takes_same_array = false;
};

class Source {
public:
    /// `table` may be null.
    explicit Source(const StackTable* table) : table_(table) {}

    Surroundings around(lines::Frames frames);
    /// The lines of all files that fit the patterns. None if there is no source, or a line fits a pattern with `!`.
    [[nodiscard]] std::optional<std::vector<Frame>> find(std::string_view patterns) const;
    /// Whether it has the inner line of a matrix product.
    [[nodiscard]] bool multiplies_matrices() const;
    /// The one number in the source that could be the size of a matrix, and is no multiple of 8. None if there are
    /// several.
    [[nodiscard]] std::optional<int> odd_size() const;

private:
    /// What is known of one line, whoever calls it.
    struct Place {
        std::vector<OpenLoop> loops;
        std::string function;
        std::string outer_loop; ///< empty if it is in none
    };

    const Place* place_of(const Frame& frame);

    const StackTable* table_;
    std::map<std::string_view, std::vector<std::string_view>> files_;
    std::map<const Frame*, Place> places_;
};

} // namespace gpuscope::rules
