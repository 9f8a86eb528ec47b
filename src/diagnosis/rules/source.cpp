#include "diagnosis/rules/source.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.hpp"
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
constexpr std::string_view uploads = "*HostToDevice* *.cuda(* *.to([!\"]* *.to(\"cuda* *device=* *cp.asarray(* "
                                     "*cp.array(* *jnp.asarray(* *jnp.array(* *device_put(* *to_device(*";
// For what a line calls.
constexpr std::string_view only_copies =
    "*.to *.cuda *.from_numpy *.asarray *.array *.tensor *.as_tensor *.device_put *.to_device";
constexpr std::string_view no_arrays = "torch cp cupy jnp jax np cuda device DEVICE dev True";

/// Packages that run a loop of their own, and call the user's code from it.
constexpr std::string_view call_back_often =
    "torch.nn torch.utils.data lightning pytorch_lightning transformers keras jax flax scipy.optimize optuna joblib "
    "multiprocessing.pool concurrent asyncio http socketserver flask fastapi starlette aiohttp grpc";

Language language_of(std::string_view file) {
    return Patterns("*.c *.cc *.cpp *.cu *.cuh *.h *.hpp *.cxx").fit(file) ? Language::native : Language::python;
}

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

/// Whether the call that is running takes arrays that nothing else nearby mentions, as in `mask.to(device)`, besides
/// any that its own line assigns, as in `state = step(state, data)`.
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

} // namespace

std::string_view without_comment(std::string_view line, Language language) {
    char quote = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (quote == 0 && (line.substr(at).starts_with(language == Language::native ? "//" : "#"))) {
            return line.substr(0, at);
        }
        if (line[at] == '"' || line[at] == '\'') {
            quote = quote == 0 ? line[at] : quote == line[at] ? '\0' : quote;
        }
    }
    return line;
}

std::string without_spaces(std::string_view code) {
    std::string bare(code);
    std::erase_if(bare, [](char each) { return std::isspace(static_cast<unsigned char>(each)) != 0; });
    return bare;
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

const Source::Place* Source::place_of(const Frame& frame) {
    File& file = files_[frame.file];
    if (const auto text = table_->sources.find(frame.file); file.empty() && text != table_->sources.end()) {
        for (const std::string_view line : split(text->second, '\n')) {
            file.push_back({trim(without_comment(line, frame.language)), line.find_first_not_of(" \t")});
        }
    }
    if (frame.line <= 0 || frame.line > std::ssize(file)) {
        return nullptr;
    }
    const auto [known, is_new] = places_.try_emplace(&frame);
    Place& place = known->second;
    const auto body_of = [&](std::size_t header) {
        std::vector<std::string_view> body;
        for (std::size_t at = header + 1;
             at < file.size() &&
             (file[at].text.empty() || file[at].indent > file[header].indent || file[at].text.starts_with(')'));
             ++at) {
            body.push_back(file[at].text);
        }
        return body;
    };
    const auto own = static_cast<std::size_t>(frame.line - 1);
    if (const std::string_view text = file[own].text; is_new && contains(text, " for ")) { // a comprehension
        const std::string_view element = text.substr(0, text.find(" for "));
        place.loops.push_back({&frame, frame.line,
                               kind_of_loop(text.substr(element.size() + 1), {element.substr(element.find('=') + 1)})});
    }
    for (std::size_t at = own + 1, indent = std::string_view::npos; is_new && at-- > 0 && place.function.empty();) {
        const Line& line = file[at];
        if (line.text.empty() || line.indent >= indent || line.text.starts_with(')') || line.text == "{") {
            continue;
        }
        indent = line.indent;
        const auto block = [&] { return formatted("{};{}", line.text, join(body_of(at), ";")); };
        std::string_view words = line.text.starts_with("async ") ? line.text.substr(6) : line.text;
        const std::string_view word = words.substr(0, words.find_first_of(" ("));
        if (is_one_of(word, "for while do")) {
            place.loops.insert(place.loops.begin(),
                               {&frame, static_cast<int>(at) + 1, kind_of_loop(line.text, body_of(at))});
            place.outer_loop = block();
        } else if (at != own && (word == "def" || (indent == 0 && frame.language == Language::native))) {
            place.function = block();
        }
    }
    return &place;
}

Surroundings Source::around(lines::Frames frames) {
    Surroundings found;
    for (const Frame* caller = nullptr; const Frame* const frame : frames) {
        const Frame* const above = std::exchange(caller, frame);
        const Place* const place = frame->is_own() ? place_of(*frame) : nullptr;
        if (place == nullptr) {
            found.may_repeat = found.may_repeat || frame->is_own();
            continue;
        }
        found.may_repeat = found.may_repeat || (above != nullptr && lines::is_in(*above, call_back_often));
        found.nearby = found.may_repeat || place->outer_loop.empty() ? place->function : place->outer_loop;
        found.takes_same_array = takes_same_array(*frame, found.nearby);
        for (OpenLoop loop : place->loops) {
            // The outermost loop is the job's own, whatever it goes over.
            loop.kind = std::exchange(found.may_repeat, true) || loop.kind == Loop::parameters ? loop.kind : Loop::any;
            found.loops.push_back(loop);
        }
    }
    // A line such as `trainer.fit()` has its loop below it.
    found.may_repeat =
        found.may_repeat || std::ranges::none_of(frames, &Frame::is_own) ||
        lines::passes_through(frames, "lightning pytorch_lightning transformers.trainer transformers.generation keras");
    return found;
}

std::optional<std::vector<Frame>> Source::find(std::string_view patterns) const {
    if (table_ == nullptr || table_->sources.empty()) {
        return std::nullopt;
    }
    const Patterns wanted(patterns);
    std::vector<Frame> found;
    for (const auto& [name, text] : table_->sources) {
        const Language language = language_of(name);
        for (int number = 1; const std::string_view line : split(text, '\n')) {
            const Fit fit = wanted.judge(without_spaces(without_comment(line, language)));
            if (fit == Fit::forbidden) {
                return std::nullopt;
            }
            if (fit == Fit::fits) {
                found.push_back({.language = language, .file = name, .line = number, .code = std::string(trim(line))});
            }
            ++number;
        }
    }
    return found.empty() && wanted.needs_a_fit() ? std::nullopt : std::optional(found);
}

bool Source::multiplies_matrices() const {
    // As in `sum += a[row * n + k] * b[k * n + column]`.
    return std::ranges::any_of(
        find("*+=*[[]*+*]\\**[[]*\\**+*]*").value_or(std::vector<Frame>()), [](const Frame& line) {
            const std::string code = without_spaces(line.code);
            const std::size_t times = code.find("]*");
            const std::size_t plus = code.rfind('+', times);
            return code.substr(code.find('[', times) + 1).starts_with(code.substr(plus + 1, times - plus - 1) + "*");
        });
}

std::optional<int> Source::odd_size() const {
    // Smaller numbers, and round ones, are mostly counts of steps and the like.
    constexpr int least_size = 200;
    constexpr int round_number = 10;
    std::set<int> sizes;
    for (const Frame& line : find("*[1-9][0-9_][0-9]*").value_or(std::vector<Frame>())) {
        std::string code = without_spaces(without_comment(line.code, line.language));
        std::erase(code, '_');
        std::ranges::replace_if(code, [](char each) { return contains("=,()[]:", {&each, 1}); }, ' ');
        for (const std::string_view word :
             split(contains(lower_case(code), "seed") ? "" : std::string_view(code), ' ')) {
            if (const int size = parse_number<int>(word).value_or(0);
                size >= least_size && size % 8 != 0 && size % round_number != 0) {
                sizes.insert(size);
            }
        }
    }
    return sizes.size() == 1 ? std::optional(*sizes.begin()) : std::nullopt;
}

} // namespace gpuscope::rules
