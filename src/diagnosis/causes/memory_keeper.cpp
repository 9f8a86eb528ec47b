#include "diagnosis/causes/memory_keeper.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "model/outline.hpp"

namespace gpuscope::causes {
namespace {

// What a value is, by its text. Each list has a space between its items.
constexpr std::string_view number_starts =
    "float( int( len( round( str( bool( time. perf_counter( f\" f' \" ' True False None";
constexpr std::string_view number_parts =
    ".item() .elapsed_time( .shape .size( .numel( get_last_lr( memory_allocated( memory_reserved(";
/// In the name of a list of statistics.
constexpr std::string_view number_words = "times timing latenc duration length size count lrs steps";
constexpr std::string_view host_parts = ".cpu() .numpy() .tolist() .get() asnumpy( device_get( np.asarray( np.array( "
                                        ".to(\"cpu\" .to('cpu' .copy_to_host(";
constexpr std::string_view joining_calls = "cat( concat( concatenate( vstack( hstack( np.append( cp.append(";

constexpr std::size_t most_origins = 4;

bool has_any(std::string_view text, std::string_view parts) {
    return std::ranges::any_of(split(parts, ' '), [&](std::string_view part) { return contains(text, part); });
}

/// The dotted name that the text begins with.
std::string_view leading_name(std::string_view text) {
    const auto* const end =
        std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '.'; });
    return {text.begin(), end};
}

/// A Python file. Lines count from 0.
class PythonSource {
public:
    static constexpr std::size_t nowhere = SIZE_MAX;

    explicit PythonSource(std::string_view text) : lines_(split(text, '\n')) {}

    [[nodiscard]] std::size_t size() const { return lines_.size(); }
    [[nodiscard]] std::string_view code(std::size_t line) const { return outline::code_of(lines_[line]); }
    [[nodiscard]] std::string_view text(std::size_t line) const { return trim(lines_[line]); }

    /// The `def` that the line is in.
    [[nodiscard]] std::size_t function_of(std::size_t line) const {
        const int function = outline::function_around(lines_, blocks_around(line).front().line);
        return function > 0 ? static_cast<std::size_t>(function - 1) : nowhere;
    }
    /// The loops of that function that it is in or begins, the innermost first.
    [[nodiscard]] std::vector<std::size_t> loops_of(std::size_t line) const {
        std::vector<std::size_t> loops;
        for (const outline::Block& block : blocks_around(line)) {
            if (block.kind == outline::Block::Kind::loop) {
                loops.insert(loops.begin(), static_cast<std::size_t>(block.line - 1));
            }
        }
        return loops;
    }
    /// What was last assigned to the name, between two lines. Empty if nothing was.
    [[nodiscard]] std::string_view assigned(std::string_view name, std::size_t after, std::size_t before) const {
        for (std::size_t line = before; line-- > (after == nowhere ? 0 : after + 1);) {
            std::string_view value = code(line);
            const std::vector<std::string_view> names = split(take_until(value, '='), ',');
            if (std::ranges::count(names, name, trim) > 0 && !value.starts_with('=')) {
                return trim(value);
            }
        }
        return "";
    }

private:
    [[nodiscard]] std::vector<outline::Block> blocks_around(std::size_t line) const {
        return outline::blocks_around(lines_, static_cast<int>(line + 1));
    }

    std::vector<std::string_view> lines_;
};

struct Addition {
    std::string_view name;
    std::string_view value;
    Keeper::Way way = Keeper::Way::collects;
};

std::optional<Addition> addition_in(const PythonSource& source, std::size_t line) {
    const std::string_view code = source.code(line);
    const std::string_view name = leading_name(code);
    std::string_view rest = trim(code.substr(name.size()));
    for (const std::string_view call : {".append(", ".extend("}) {
        if (const std::size_t at = code.find(call);
            at != std::string_view::npos && !contains(code.substr(0, at), "=")) {
            return Addition{code.substr(0, at), code.substr(at + call.size())};
        }
    }
    const std::string_view target = take_until(rest, '=');
    rest = trim(rest);
    const bool repeats =
        target.empty() && leading_name(rest) == name && trim(rest.substr(name.size())).starts_with('+');
    if (target == "+" || repeats) {
        // Of all sums, only that of a loss is sure to have an autograd graph.
        const std::string_view value = repeats ? trim(rest.substr(rest.find('+') + 1)) : rest;
        if (value.starts_with('[')) {
            return Addition{name, value.substr(1)};
        }
        return contains(lower_case(value), "loss") && !has_any(value, ".detach() .data")
                   ? std::optional(Addition{name, value, Keeper::Way::sums})
                   : std::nullopt;
    }
    if (target.empty() && has_any(rest, joining_calls) && has_any(rest, formatted("[{0}, ({0},", name))) {
        return Addition{name, rest, Keeper::Way::concatenates};
    }
    const bool is_entry =
        target.starts_with('[') && is_one_of(source.assigned(name, PythonSource::nowhere, line), "{} dict()");
    return is_entry ? std::optional(Addition{name, rest}) : std::nullopt;
}

/// 0 if the value cannot be what grows, 1 if it may be, and 2 if its text says so.
int likelihood(const Addition& addition, const std::vector<std::string_view>& origins, bool on_host) {
    const std::string_view value = addition.value;
    const auto is_number = [](std::string_view text) {
        const auto begins = [&](std::string_view start) { return text.starts_with(start); };
        // Of `a if b else c`, either part may be what runs.
        return !contains(text, " else ") &&
               (std::ranges::any_of(split(number_starts, ' '), begins) || has_any(text, number_parts) ||
                (!text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) != 0) ||
                (contains(lower_case(text), "loss") && contains(text, ".detach()")));
    };
    if (std::ranges::any_of(origins, is_number) || has_any(lower_case(addition.name), number_words)) {
        return 0;
    }
    if (std::ranges::any_of(origins, [](std::string_view text) { return has_any(text, host_parts); })) {
        return on_host ? 2 : static_cast<int>(contains(value, " else "));
    }
    // An autograd graph takes memory on both sides.
    return addition.way != Keeper::Way::sums && (on_host || contains(value, ".detach()")) ? 1 : 2;
}

/// The parts of one file that ran over and over.
struct Repeated {
    PythonSource source;
    std::set<std::size_t> loops;
    std::map<std::size_t, std::string> functions; ///< the names of all that were seen
    std::set<std::size_t> called_in_loops;
};

std::map<std::string, Repeated> repeated_code(const StackTable& table, const std::set<StackId>& stacks) {
    std::map<std::string, Repeated> files;
    for (const StackId stack : stacks) {
        bool in_loop = false;
        for (const Frame* const frame : table.frames_of(stack)) {
            const auto text = table.sources.find(frame->file);
            if (text == table.sources.end() || frame->language != Language::python) {
                continue;
            }
            if (!files.contains(frame->file)) {
                files.emplace(frame->file, Repeated{PythonSource(text->second)});
            }
            Repeated& file = files.at(frame->file);
            if (const auto line = static_cast<std::size_t>(frame->line) - 1; line < file.source.size()) {
                const std::vector<std::size_t> loops = file.source.loops_of(line);
                file.functions.emplace(file.source.function_of(line), frame->function);
                if (in_loop && file.source.function_of(line) != PythonSource::nowhere) {
                    file.called_in_loops.insert(file.source.function_of(line));
                }
                file.loops.insert(loops.begin(), loops.end());
                in_loop = in_loop || !loops.empty();
            }
        }
    }
    return files;
}

} // namespace

std::optional<Keeper> find_keeper(const StackTable& table, const std::set<StackId>& stacks, bool on_host) {
    std::map<int, std::vector<Keeper>> by_likelihood;
    for (const auto& [path, file] : repeated_code(table, stacks)) {
        const PythonSource& source = file.source;
        for (std::size_t line = 0; line < source.size(); ++line) {
            const auto addition = addition_in(source, line);
            if (!addition || addition->name.empty()) {
                continue;
            }
            const std::size_t function = source.function_of(line);
            const std::vector<std::size_t> loops = source.loops_of(line);
            const auto loop = std::ranges::find_first_of(loops, file.loops);
            if (loop == loops.end() && !file.called_in_loops.contains(function)) {
                continue;
            }
            // What each iteration makes anew does not grow, and nor does a queue with a limit.
            const std::string_view name = leading_name(addition->name);
            if (!source.assigned(name, loop != loops.end() ? *loop : function, line).empty() ||
                contains(source.assigned(name, PythonSource::nowhere, line), "maxlen")) {
                continue;
            }
            // In `a = clock(); b = a - start; kept.append(b)`, the first line says what is kept.
            std::vector<std::string_view> origins{addition->value};
            while (origins.size() < most_origins && !origins.back().empty()) {
                origins.push_back(source.assigned(leading_name(origins.back()), function, line));
            }
            by_likelihood[likelihood(*addition, origins, on_host)].push_back({{.function = file.functions.at(function),
                                                                               .file = path,
                                                                               .line = static_cast<int>(line + 1),
                                                                               .code = std::string(source.text(line))},
                                                                              std::string(addition->name),
                                                                              addition->way});
        }
    }
    by_likelihood.erase(0);
    return !by_likelihood.empty() && by_likelihood.rbegin()->second.size() == 1
               ? std::optional(by_likelihood.rbegin()->second.front())
               : std::nullopt;
}

} // namespace gpuscope::causes
