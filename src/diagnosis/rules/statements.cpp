#include "diagnosis/rules/statements.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "diagnosis/lines/roles.hpp"
#include "diagnosis/rules/patterns.hpp"

namespace gpuscope::rules {
namespace {

using knowledge::Loop;

// Patterns for a loop's header, in lower case.
constexpr std::string_view over_parameters = "*param* *state_dict* *weights* *grads*";
constexpr std::string_view over_batches = "while* *batches* *loader* *epoch* *.split(* *.chunk(* *range(*,*,* *count(*";
// For its body.
constexpr std::string_view trains = "*.backward(* *train_step(*";
// For a line.
constexpr std::string_view uploads =
    "*HostToDevice* *.cuda(* *.xpu(* *.to([!\"]* *.to(\"cuda* *.to(\"xpu* *device=* *cp.asarray(* "
    "*cp.array(* *jnp.asarray(* *jnp.array(* *device_put(* *to_device(*";
// For what a line calls.
constexpr std::string_view only_copies =
    "*.to *.cuda *.xpu *.from_numpy *.asarray *.array *.tensor *.as_tensor *.device_put *.to_device";
constexpr std::string_view no_arrays = "torch cp cupy jnp jax np cuda xpu device DEVICE dev True";

/// The names in some code, without those of attributes and of keyword arguments.
std::vector<std::string_view> names_in(std::string_view code) {
    const auto is_letter = [](char each) { return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '_'; };
    std::vector<std::string_view> names;
    int depth = 0;
    for (std::size_t at = 0; at < code.size(); ++at) {
        const std::string_view rest = code.substr(at);
        const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_letter) - rest.begin());
        depth += rest[0] == '(' ? 1 : rest[0] == ')' ? -1 : 0;
        const bool is_keyword =
            depth > 0 && rest.substr(length).starts_with('=') && !rest.substr(length).starts_with("==");
        if (length > 0 && std::isdigit(static_cast<unsigned char>(rest[0])) == 0 && !is_keyword &&
            (at == 0 || code[at - 1] != '.')) {
            names.push_back(rest.substr(0, length));
        }
        at += length > 0 ? length - 1 : 0;
    }
    return names;
}

/// Where the `=` of an assignment is.
std::size_t assignment_in(std::string_view line) {
    const std::size_t at = line.find('=');
    const bool assigns = at != std::string_view::npos && at > 0 && !line.substr(at).starts_with("==") &&
                         !contains("!<>", line.substr(at - 1, 1)) &&
                         std::ranges::count(line.substr(0, at), '(') == std::ranges::count(line.substr(0, at), ')');
    return assigns ? at : std::string_view::npos;
}

/// Whether a turn of the loop reads what an earlier one has written. A sum that is only added to does not count.
bool carries_state(const std::vector<std::string_view>& body) {
    std::vector<std::string_view> read;
    std::vector<std::string_view> fresh; // written in this turn before it was read
    std::vector<std::string_view> written;
    for (const std::string_view line : body) {
        const std::size_t equals = assignment_in(line);
        const bool assigns = equals != std::string_view::npos;
        std::vector<std::string_view> targets =
            names_in(assigns ? line.substr(0, std::min(equals, line.find('['))) : "");
        std::string_view value = trim(assigns ? line.substr(equals + 1) : line);
        if (targets.size() == 1 && value.starts_with(std::string(targets[0]) + " + ")) {
            value.remove_prefix(targets[0].size());
        }
        std::ranges::copy_if(names_in(value), std::back_inserter(read),
                             [&](auto name) { return std::ranges::count(fresh, name) == 0; });
        written.insert(written.end(), targets.begin(), targets.end());
        if (assigns && line[equals - 1] == ' ' && !contains(line.substr(0, equals), "[") &&
            value == trim(line.substr(equals + 1))) {
            fresh.insert(fresh.end(), targets.begin(), targets.end());
        }
    }
    return std::ranges::find_first_of(read, written) != read.end();
}

} // namespace

std::string without_spaces(std::string_view code) {
    std::string bare(code);
    std::erase_if(bare, [](char each) { return std::isspace(static_cast<unsigned char>(each)) != 0; });
    return bare;
}

Loop kind_of_loop(std::string_view header, const std::vector<std::string_view>& body) {
    const std::string head = lower_case(without_spaces(header));
    const std::string text = without_spaces(join(body, ";"));
    const std::string_view variables = header.substr(0, header.find(" in "));
    if (Patterns(over_batches).fit(head) || contains(variables, "batch") || Patterns(trains).fit(text)) {
        return Loop::any;
    }
    if (carries_state(body) && !Patterns("*parameters(*").fit(head)) {
        return Loop::inner;
    }
    if (Patterns(over_parameters).fit(head)) {
        return Loop::parameters;
    }
    // A loop that only counts its turns, as one over time does, takes no item.
    const auto is_index = [&](std::string_view name) { return Patterns(formatted("*[[,]{}[],:]*", name)).fit(text); };
    const bool counts = contains(head, "inrange(") || head.starts_with("for(");
    return !counts || std::ranges::any_of(names_in(variables), is_index) ? Loop::items : Loop::inner;
}

bool takes_same_array(const Frame& frame, std::string_view nearby) {
    const Frame whole{.code = frame.expression}; // so that the calls within it count too
    const std::vector<std::string_view> callees = lines::callees(whole);
    const bool makes_data = std::ranges::any_of(callees, [&](std::string_view callee) {
        return !Patterns(only_copies).fit(callee) && (callees.size() > 1 || contains(callee, "."));
    });
    const std::size_t equals = assignment_in(frame.code);
    const std::vector<std::string_view> assigned =
        names_in(std::string_view(frame.code).substr(0, equals == std::string::npos ? 0 : equals));
    std::vector<std::string_view> names = names_in(frame.expression);
    std::erase_if(names, [&](auto name) {
        return is_one_of(name, no_arrays) || std::ranges::count(assigned, name) + std::ranges::count(callees, name) > 0;
    });
    const std::vector<std::string_view> all = names_in(nearby);
    return !makes_data && !names.empty() && !contains(frame.expression, "[") &&
           std::ranges::all_of(names, [&](auto name) { return name != "self" && std::ranges::count(all, name) == 1; });
}

bool grows_array(std::string_view line) {
    const std::string code = without_spaces(line);
    const std::size_t equals = assignment_in(code);
    const std::size_t call = code.find('(');
    return equals < call && Patterns("*.cat *.concat* *stack *.append").fit(code.substr(0, call)) &&
           contains(code.substr(call), code.substr(0, equals) + ",");
}

bool is_uploaded_again(std::string_view line, std::string_view nearby) {
    // It is assigned to, or is the first argument of `cudaMemcpy`.
    const std::size_t copy = line.find("Memcpy");
    const std::size_t start = copy == std::string_view::npos ? 0 : std::min(line.find('(', copy), line.size());
    const std::size_t end = copy == std::string_view::npos ? assignment_in(line) : line.find(',', start);
    const auto targets = names_in(end == std::string_view::npos ? "" : line.substr(start, end - start));
    return targets.size() == 1 && std::ranges::any_of(split(nearby, ';'), [&](std::string_view other) {
               const std::string_view value = other.substr(assignment_in(other) + 1);
               return std::ranges::count(names_in(value), targets[0]) > 0 &&
                      Patterns(uploads).fit(without_spaces(value));
           });
}

} // namespace gpuscope::rules
