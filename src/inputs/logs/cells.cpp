#include "inputs/logs/cells.hpp"

#include <boost/regex.hpp>
#include <boost/spirit/home/x3.hpp>

#include "base/lists.hpp"

namespace gpuscope::logs {

bool split_cells(std::string_view line, char separator, Cells& cells) {
    namespace x3 = boost::spirit::x3;
    cells.clear();
    if (separator == ' ') {
        for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
            cells.push_back(word);
        }
        return true;
    }
    bool closed = true;
    const auto keep = [&](auto& match) { cells.push_back(trim({x3::_attr(match).begin(), x3::_attr(match).end()})); };
    const auto any = x3::standard::char_;
    const auto closing = '"' >> *x3::lit(' ') >> &(x3::lit(separator) | x3::eoi);
    const auto inside = *(x3::lit("\"\"") | (any - closing));
    const auto quoted = '"' >> x3::raw[inside][keep] >> (closing | x3::eps[([&] { closed = false; })]);
    const auto plain = x3::raw[*(any - x3::lit(separator))][keep];
    x3::parse(line.begin(), line.end(), (*x3::lit(' ') >> (quoted | plain)) % x3::lit(separator));
    return closed;
}

std::size_t filled(const Cells& cells) {
    const auto last = std::ranges::find_if(cells.rbegin(), cells.rend(), [](auto cell) { return !cell.empty(); });
    return static_cast<std::size_t>(cells.rend() - last);
}

bool is_blank(std::string_view line) {
    return line.find_first_not_of(" \t,;\"") == std::string_view::npos;
}

std::string_view unbracketed(std::string_view cell) {
    const bool has_them = cell.size() > 1 && is_one_of(std::string{cell.front(), cell.back()}, "[] ()");
    return has_them ? cell.substr(1, cell.size() - 2) : cell;
}

std::string_view unwrapped(std::string_view line) {
    const bool wrapped = line.size() > 2 && line.front() == '"' && line.find('"', 1) == line.size() - 1;
    return wrapped ? line.substr(1, line.size() - 2) : line;
}

Pattern::Pattern(const char* expression) : compiled_(std::make_shared<const boost::regex>(expression)) {}

Cells Pattern::find(std::string_view text) const {
    try {
        const auto& regex = *static_cast<const boost::regex*>(compiled_.get());
        const auto view = [](const auto& group) { return std::string_view(group.first, group.second); };
        boost::cmatch match;
        return boost::regex_search(text.begin(), text.end(), match, regex) ? transformed(match, view) : Cells();
    } catch (const std::runtime_error&) {
        return {}; // The search would take too long, which it does for no line that a tool wrote.
    }
}

} // namespace gpuscope::logs
