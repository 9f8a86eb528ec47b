#include "remote/host_list.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "inputs/logs/cells.hpp"
#include "inputs/logs/lines.hpp"
#include "platform/environment.hpp"

namespace gpuscope::remote {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t longest_host_name = 255;
constexpr std::size_t longest_quoted_name = 60;
constexpr std::int64_t most_lines_of_hosts = 10'000;
constexpr std::string_view uri_prefix = "ssh://";

tl::unexpected<Failure> bad_name(std::string_view name, std::string_view problem, std::string remedy) {
    return fail(formatted("'{}' {}.", name.substr(0, longest_quoted_name), problem), std::move(remedy));
}

tl::unexpected<Failure> too_many_hosts() {
    return fail(formatted("The list has more than {} hosts.", most_hosts),
                "Give fewer. To watch a large cluster, use Prometheus: see `gpuscope serve --help`.");
}

Result<void> check_name(std::string_view name) {
    const bool is_uri = name.starts_with(uri_prefix);
    const std::string_view address = name.substr(is_uri ? uri_prefix.size() : 0);
    const std::string_view host = address.substr(address.rfind('@') + 1);
    const auto is_allowed = [](char c) {
        return logs::is_letter(c) || logs::is_digit(c) || contains("._-@:+", {&c, 1});
    };
    if (host.empty() || host.starts_with('-') || address.starts_with('-') || address.starts_with('@') ||
        !std::ranges::all_of(address, is_allowed)) {
        return bad_name(name, "is not a host's name",
                        "Write names as you do for ssh, such as node1 or user@node1, with commas between them. To read "
                        "them from a file, write @FILE.");
    }
    if (!is_uri && std::ranges::count(host, ':') == 1) { // An IPv6 address has more.
        return bad_name(name, "has a port, which ssh does not take in that form",
                        formatted("Write ssh://{}, or set the port in ~/.ssh/config.", name));
    }
    return {};
}

/// The numbers of "01-03,7". Each has at least as many digits as the first of its range.
Result<Names> numbers_of(std::string_view ranges) {
    Names numbers;
    for (const std::string_view range : split(ranges, ',')) {
        const std::string_view start = trim(range.substr(0, range.find('-')));
        const auto first = parse_number<std::uint32_t>(start);
        const auto last = parse_number<std::uint32_t>(trim(range.substr(range.find('-') + 1)));
        if (!first || !last || *last < *first) {
            return bad_name(range, "is not a range of numbers", "Write a range as in node[01-16] or node[1,3,5-8].");
        }
        if (numbers.size() + (*last - *first) >= most_hosts) {
            return too_many_hosts();
        }
        for (std::uint64_t number = *first; number <= *last; ++number) {
            numbers.push_back(formatted("{:0{}}", number, start.size()));
        }
    }
    return numbers;
}

/// The names that "rack[1-2]-node[1-4]" stands for.
Result<Names> expanded(std::string_view pattern) {
    const std::size_t open = pattern.find('[');
    if (open == std::string_view::npos) {
        return Names{std::string(pattern)};
    }
    const std::size_t close = pattern.find(']', open);
    if (close == std::string_view::npos || close == open + 1) {
        return bad_name(pattern, "has a [ without numbers and a ] after it", "Write a range as in node[01-16].");
    }
    const auto numbers = numbers_of(pattern.substr(open + 1, close - open - 1));
    RETURN_IF_FAILED(numbers);
    const auto endings = expanded(pattern.substr(close + 1));
    RETURN_IF_FAILED(endings);
    if (numbers->size() * endings->size() > most_hosts) {
        return too_many_hosts();
    }
    Names names;
    for (const std::string& number : *numbers) {
        for (const std::string& ending : *endings) {
            names.push_back(formatted("{}{}{}", pattern.substr(0, open), number, ending));
        }
    }
    return names;
}

/// What stands between commas or white space, outside brackets.
std::vector<std::string_view> patterns_in(std::string_view list) {
    std::vector<std::string_view> patterns;
    std::size_t start = 0;
    bool in_brackets = false;
    for (std::size_t at = 0; at <= list.size(); ++at) {
        if (at == list.size() || (!in_brackets && contains(", \t\r\n", list.substr(at, 1)))) {
            patterns.push_back(list.substr(start, at - start));
            start = at + 1;
        } else {
            in_brackets = list[at] == '[' || (in_brackets && list[at] != ']');
        }
    }
    std::erase(patterns, "");
    return patterns;
}

Result<void> add_pattern(std::string_view pattern, Names& hosts) {
    if (pattern.size() > longest_host_name) {
        return bad_name(pattern, "is too long for a host's name", "Put commas between the names.");
    }
    const auto names = expanded(pattern);
    RETURN_IF_FAILED(names);
    for (const std::string& name : *names) {
        RETURN_IF_FAILED(check_name(name));
        if (std::ranges::count(hosts, name) == 0) {
            hosts.push_back(name);
        }
    }
    return hosts.size() > most_hosts ? too_many_hosts() : Result<void>();
}

/// An MPI host file has settings after each name, as in "node1 slots=8".
Result<void> add_line(std::string_view line, Names& hosts) {
    for (const std::string_view pattern : patterns_in(line.substr(0, line.find('#')))) {
        if (!contains(pattern, "slots=")) {
            RETURN_IF_FAILED(add_pattern(pattern, hosts));
        }
    }
    return {};
}

Result<void> add_file(const std::string& path, Names& hosts) {
    auto lines = logs::LineReader::open(path);
    RETURN_IF_FAILED(lines);
    for (logs::Line line;;) {
        const auto more = lines->next(line);
        if (!more || !*more) {
            return more.map([](bool) {});
        }
        const auto added = line.number > most_lines_of_hosts || line.too_long
                               ? fail("The file is too long for a list of hosts.", "Give one name on each line.")
                               : add_line(line.text, hosts);
        if (!added) {
            return fail(formatted("{}, line {}: {}", path, line.number, added.error().cause), added.error().remedy);
        }
    }
}

} // namespace

Result<void> add_hosts(std::string_view list, Names& hosts) {
    if (list.starts_with('@')) {
        // No shell expands a tilde that follows the @.
        const std::string home = list.starts_with("@~/") ? environment_variable("HOME").value_or("~") : "";
        RETURN_IF_FAILED(add_file(home + std::string(list.substr(home.empty() ? 1 : 2)), hosts));
    } else {
        for (const std::string_view pattern : patterns_in(list)) {
            RETURN_IF_FAILED(add_pattern(pattern, hosts));
        }
    }
    return hosts.empty() ? bad_name(list, "names no host", "Give names such as node1,node2 or node[01-16].")
                         : Result<void>();
}

} // namespace gpuscope::remote
