#pragma once

// What the user's source says about a stack: which loops it is in, and what they go over. It reads indentation and
// words, and parses nothing, so it also serves for tidy C and C++.

#include "diagnosis/lines/roles.hpp"
#include "knowledge/rule.hpp"

namespace gpuscope::rules {

std::string without_spaces(std::string_view code);
std::string_view without_comment(std::string_view line, Language language);

/// Whether the line is like `all = torch.cat([all, new])`.
bool grows_array(std::string_view line);
/// Whether the array that the line downloads is one that another line of `nearby` uploads.
bool is_uploaded_again(std::string_view line, std::string_view nearby);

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
    struct Line {
        std::string_view text; ///< trimmed, and without its comment
        std::size_t indent = 0;
    };
    using File = std::vector<Line>;
    /// What is known of one line, whoever calls it.
    struct Place {
        std::vector<OpenLoop> loops;
        std::string function;
        std::string outer_loop; ///< empty if it is in none
    };

    const Place* place_of(const Frame& frame);

    const StackTable* table_;
    std::map<std::string_view, File> files_;
    std::map<const Frame*, Place> places_;
};

} // namespace gpuscope::rules
