#include "diagnosis/rules/source.hpp"

#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/rules/patterns.hpp"
#include "model/outline.hpp"

namespace gpuscope::rules {
namespace {

/// Packages that run a loop of their own, and call the user's code from it.
constexpr std::string_view call_back_often =
    "torch.nn torch.utils.data lightning pytorch_lightning transformers keras jax flax scipy.optimize optuna joblib "
    "multiprocessing.pool concurrent asyncio http socketserver flask fastapi starlette aiohttp grpc";

} // namespace

const Source::Place* Source::place_of(const Frame& frame) {
    std::vector<std::string_view>& file = files_[frame.file];
    if (const auto text = table_->sources.find(frame.file); file.empty() && text != table_->sources.end()) {
        file = split(text->second, '\n');
    }
    if (frame.line <= 0 || frame.line > std::ssize(file)) {
        return nullptr;
    }
    const auto [known, is_new] = places_.try_emplace(&frame);
    Place& place = known->second;
    if (!is_new) {
        return &place;
    }
    const auto code_at = [&](int line) { return outline::code_of(file[static_cast<std::size_t>(line - 1)]); };
    const auto body_of = [&](int line) { return transformed(outline::body_of(file, line), outline::code_of); };
    const auto text_of = [&](int line) { return formatted("{};{}", code_at(line), join(body_of(line), ";")); };
    const std::vector<outline::Block> blocks = outline::blocks_around(file, frame.line);
    for (const auto& [line, kind] : blocks) {
        const std::string_view code = code_at(line);
        if (kind == outline::Block::Kind::loop) {
            place.outer_loop = place.outer_loop.empty() ? text_of(line) : place.outer_loop;
            place.loops.push_back({&frame, line, kind_of_loop(code, body_of(line))});
        } else if (kind == outline::Block::Kind::one_line_loop) {
            const std::string_view element = code.substr(0, code.find(" for "));
            place.loops.push_back(
                {&frame, line, kind_of_loop(code.substr(element.size() + 1), {element.substr(element.find('=') + 1)})});
        }
    }
    const int function = outline::function_around(file, blocks.front().line);
    place.function = text_of(function > 0 ? function : blocks.front().line);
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
            loop.kind = std::exchange(found.may_repeat, true) || loop.kind == knowledge::Loop::parameters
                            ? loop.kind
                            : knowledge::Loop::any;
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
        for (int number = 1; const std::string_view line : split(text, '\n')) {
            const Fit fit = wanted.judge(without_spaces(outline::code_of(line)));
            if (fit == Fit::forbidden) {
                return std::nullopt;
            }
            if (fit == Fit::fits) {
                found.push_back({.file = name, .line = number, .code = std::string(trim(line))});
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
        std::string code = without_spaces(outline::code_of(line.code));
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
