#include "inputs/profiles/source_lines.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/outline.hpp"
#include "model/source_secrets.hpp"
#include "platform/file.hpp"

namespace gpuscope::profiles {
namespace {

constexpr std::size_t largest_source = std::size_t{512} << 10U;
constexpr std::size_t most_source_bytes = std::size_t{8} << 20U;
constexpr std::string_view python_builtins =
    "range len int float bool str print min max sum abs enumerate zip list tuple dict set iter next isinstance sorted "
    "getattr hasattr open round any all super if in and or not return";

/// The dotted names that the code calls.
std::vector<std::string_view> calls_in(std::string_view code) {
    std::vector<std::string_view> names;
    for (std::size_t at = 0, start = 0; at < code.size(); ++at) {
        if (code[at] == '(' && start < at) {
            names.push_back(code.substr(start, at - start));
        }
        start = std::isalnum(static_cast<unsigned char>(code[at])) != 0 || code[at] == '_' || code[at] == '.' ? start
                                                                                                              : at + 1;
    }
    return names;
}

std::string_view last_part(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}

class SourceFile {
public:
    explicit SourceFile(std::string_view text) : text_(text), lines_(split(text, '\n')) {}

    /// The line of the frame's `def`, or 0 for the file's top level. None if the file has something else there.
    [[nodiscard]] std::optional<int> definition_of(const Frame& frame) const {
        int line = std::abs(frame.line);
        if (line < 1 || line > std::ssize(lines_)) {
            return std::nullopt;
        }
        // A function with a decorator counts as starting at that.
        while (frame.line > 0 && line < std::ssize(lines_) && code_at(line).starts_with('@')) {
            ++line;
        }
        if (frame.line < 0) {
            const std::vector<outline::Block> blocks = outline::blocks_around(lines_, line);
            line = blocks.empty() ? 0 : outline::function_around(lines_, blocks.front().line);
        }
        return (line == 0 ? frame.function == "<module>" : defines(line, frame.function)) ? std::optional(line)
                                                                                          : std::nullopt;
    }

    /// The only line of the function that can have made the call. If several can, it is the line that opens the block
    /// around them all. `callee` is null for the function's own time.
    [[nodiscard]] int line_of_call(const Frame& frame, int definition, const Frame* callee, bool loops) const {
        const std::vector<int> body = statements_of(definition, frame.line < 0 ? -frame.line : 0);
        std::vector<int> lines;
        std::ranges::copy_if(body, std::back_inserter(lines), [&](int line) {
            // Without a call, the time went to an operator, or to plain Python, which takes long only in a loop.
            return callee == nullptr ? has_operator(code_at(line), " @ , * , + , - , / , ** ") || lies_in_loop(line)
                   : callee->function.starts_with("aten::")
                       ? has_operator(code_at(line), "@,*,+,-,/,[,<,>,==,~,&,|,if ,while ")
                       : may_call(code_at(line), *callee);
        });
        if (loops && lines.size() != 1) {
            std::vector<int> looped = lines.empty() ? body : lines;
            std::erase_if(looped, [&](int line) { return !lies_in_loop(line); });
            lines = looped.empty() ? lines : looped;
        }
        if (lines.size() <= 1) {
            return lines.empty() ? definition : lines.front();
        }
        const std::vector<outline::Block> first = outline::blocks_around(lines_, lines.front());
        const std::vector<outline::Block> last = outline::blocks_around(lines_, lines.back());
        const auto apart = std::ranges::mismatch(first, last, {}, &outline::Block::line, &outline::Block::line).in1;
        return apart == first.begin() ? definition : std::prev(apart)->line;
    }

    [[nodiscard]] std::string_view code_at(int line) const { return outline::code_of(text_at(line)); }
    [[nodiscard]] std::string_view text_at(int line) const { return lines_[static_cast<std::size_t>(line - 1)]; }

private:
    static bool has_operator(std::string_view code, std::string_view operators) {
        return std::ranges::any_of(split(operators, ','), [&](std::string_view each) { return contains(code, each); });
    }

    [[nodiscard]] bool lies_in_loop(int line) const {
        return std::ranges::any_of(outline::blocks_around(lines_, line), [](const outline::Block& each) {
            return each.kind == outline::Block::Kind::loop || each.kind == outline::Block::Kind::one_line_loop;
        });
    }

    [[nodiscard]] bool defines(int line, std::string_view function) const {
        return contains(code_at(line), formatted("def {}(", function));
    }

    /// The lines of a function, without those of the functions in it. With `running`, only those that can still run.
    [[nodiscard]] std::vector<int> statements_of(int definition, int running) const {
        const auto size_of_block = [&](int line) { return static_cast<int>(outline::body_of(lines_, line).size()); };
        const std::vector<outline::Block> around = outline::blocks_around(lines_, running);
        const int last = definition > 0 ? definition + size_of_block(definition) : static_cast<int>(lines_.size());
        std::vector<int> lines;
        for (int line = around.empty() ? definition + 1 : around.front().line; line <= last; ++line) {
            if (std::string_view code = code_at(line); is_one_of(take_word(code), "def class async")) {
                line += size_of_block(line);
            } else if (!code_at(line).empty()) {
                lines.push_back(line);
            }
        }
        return lines;
    }

    [[nodiscard]] bool may_call(std::string_view code, const Frame& callee) const {
        const std::string_view name = last_part(callee.function);
        if (name == "__next__" || name == "__iter__") {
            return (contains(code, "for ") && !contains(code, " in range(")) || contains(code, "next(") ||
                   contains(code, "iter(");
        }
        return std::ranges::any_of(calls_in(code), [&](std::string_view call) {
            const bool is_class =
                !last_part(call).empty() && std::isupper(static_cast<unsigned char>(last_part(call)[0])) != 0;
            if (callee.module() != "torch.nn") {
                return name == "__init__" ? is_class : last_part(call) == name;
            }
            // A module is known by its class, and called by the name of a variable.
            const std::string_view variable = call.starts_with("self.") ? call.substr(5) : call;
            return !is_class && !contains(variable, ".") && !is_one_of(call, python_builtins) &&
                   !contains(text_, formatted("def {}(", variable));
        });
    }

    std::string_view text_;
    std::vector<std::string_view> lines_;
};

/// A profile may come from anyone, so it can name only Python files within the folder.
std::optional<std::string> read_source(const std::string& folder, const std::string& file) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path root = fs::canonical(folder, error);
    const fs::path path = fs::canonical(root / file, error);
    if (error || path.extension() != ".py" || std::ranges::mismatch(root, path).in1 != root.end() ||
        !fs::is_regular_file(path, error) || fs::file_size(path, error) > largest_source) {
        return std::nullopt;
    }
    const std::optional<std::string> text = read_file(path, largest_source);
    return text ? std::optional(masked_source(valid_utf8(*text), Language::python)) : std::nullopt;
}

std::map<std::string, std::string> find_sources(const StackTable& table, const std::vector<std::string>& folders) {
    std::map<std::string, std::vector<const Frame*>> by_file;
    for (const Frame& frame : table.frames) {
        if (frame.is_own() && !frame.file.empty() &&
            (!frame.function.starts_with('<') || (frame.function == "<module>" && frame.line < 0))) {
            by_file[frame.file].push_back(&frame);
        }
    }
    std::map<std::string, std::string> sources;
    std::size_t bytes = 0;
    for (const auto& [file, frames] : by_file) {
        for (std::size_t i = 0; i < folders.size() && !sources.contains(file) && bytes < most_source_bytes; ++i) {
            const std::string text = read_source(folders[i], file).value_or("");
            const SourceFile source(text);
            bytes += text.size();
            // An edit mostly moves a function. Where the profile has only the top level, any file would fit, unless
            // the line that started the profiler must be there too.
            const auto fits = [&](const Frame* frame) { return source.definition_of(*frame).has_value(); };
            const auto proves = [&](const Frame* frame) {
                return frame->function != "<module>" || contains(lower_case(source.code_at(-frame->line)), "prof");
            };
            if (std::ranges::all_of(frames, fits) && std::ranges::any_of(frames, proves)) {
                sources[file] = text;
            }
        }
    }
    return sources;
}

} // namespace

PlacedStacks with_source_lines(const StackTable& table, const std::vector<std::string>& folders,
                               const std::set<Frame>& looping) {
    StackInterner stacks;
    stacks.table.threads = table.threads;
    stacks.table.sources = find_sources(table, folders);
    std::map<std::string_view, SourceFile> files;
    for (const auto& [file, text] : stacks.table.sources) {
        files.emplace(file, text);
    }
    std::map<std::pair<std::uint32_t, const Frame*>, std::uint32_t> known;
    const auto placed = [&](std::uint32_t number, const Frame* callee) {
        const auto [entry, is_new] = known.try_emplace({number, callee});
        if (is_new) {
            Frame frame = table.frames[number];
            const bool loops =
                looping.contains({.function = frame.function, .file = frame.file, .line = std::abs(frame.line)});
            const auto file = files.find(frame.file);
            const std::optional<int> definition =
                file != files.end() ? file->second.definition_of(frame) : std::nullopt;
            frame.line =
                definition ? file->second.line_of_call(frame, *definition, callee, loops) : std::max(frame.line, 0);
            frame.code = definition && frame.line > 0 ? trim(file->second.text_at(frame.line)) : "";
            if (const std::string_view code = outline::code_of(frame.code);
                callee != nullptr && calls_in(code).size() == 1 && contains(code, " = ")) {
                frame.expression = code.substr(code.find(" = ") + 3);
            }
            entry->second = stacks.frame(frame);
        }
        return entry->second;
    };
    // A caller's line depends on its callee, so each stack also needs the new number of all that lies above it.
    std::vector<StackId> above(table.nodes.size());
    std::vector<StackId> places(table.nodes.size());
    for (std::size_t stack = 1; stack < table.nodes.size(); ++stack) {
        const auto [caller, frame] = table.nodes[stack];
        above[stack] =
            caller == 0 ? 0 : stacks.stack(above[caller], placed(table.nodes[caller].frame, &table.frames[frame]));
        places[stack] = stacks.stack(above[stack], placed(frame, nullptr));
    }
    return {std::move(stacks.table), std::move(places)};
}

} // namespace gpuscope::profiles
