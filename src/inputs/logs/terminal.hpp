#pragma once

#include <string>
#include <vector>

namespace gpuscope::logs {

/// Turns what was sent to a terminal into plain text. `watch` redraws only the characters that have changed, so its
/// screen is kept here, and written out whole for each update.
class Terminal {
public:
    /// Appends to `text`. Stops early if that has grown long, and returns how many bytes it has used.
    std::size_t take(std::string_view bytes, std::string& text);
    void finish(std::string& text);

private:
    void take_escape(std::string& text);
    void run(char command, std::size_t first, std::size_t second, std::string& text);
    void put(char c, std::string& text);
    std::string& edit(std::string& text);
    void scroll(std::size_t top, std::size_t count, bool up, std::string& text);
    void show(std::string& text);

    static constexpr std::size_t most_rows = 300;
    std::string escape_;              ///< as far as it has come
    std::vector<std::string> screen_; ///< empty unless a program has taken the whole screen
    std::size_t row_ = 0;
    std::size_t column_ = 0;
    std::size_t top_ = 0; ///< of the rows that scroll
    std::size_t bottom_ = most_rows - 1;
    std::pair<std::size_t, std::size_t> edited_; ///< the last place
    char last_ = ' ';
    bool changed_ = false;
    bool may_be_cut_ = false; ///< An update has begun, and the cursor has not moved on since.
    bool shown_ = false;
};

} // namespace gpuscope::logs
