#include "knowledge/kernels.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/demangle.hpp"
#include "base/text.hpp"
#include "knowledge/kernel_tables.hpp"

namespace gpuscope::knowledge {
namespace {

/// Tensor cores are fed by loads of this size.
constexpr int aligned_bytes = 16;
/// Of an unknown kernel. The first may name its work, as Kokkos's do, and the rest would fill the screen.
constexpr std::size_t longest_arguments = 80;

/// If the pattern matches, the text that its `%` stands for.
std::optional<std::string_view> match_kernel_pattern(std::string_view pattern, std::string_view text) {
    std::string_view captured;
    for (char wildcard = 0;;) {
        const auto size = static_cast<std::size_t>(
            std::ranges::find_if(pattern, [](char c) { return c == '*' || c == '%'; }) - pattern.begin());
        const std::string_view piece = pattern.substr(0, size);
        const bool is_last = size == pattern.size();
        const std::size_t at = wildcard == 0 ? 0 : is_last ? text.size() - size : text.find(piece);
        if (at > text.size() || !text.substr(at).starts_with(piece)) {
            return std::nullopt;
        }
        captured = wildcard == '%' ? text.substr(0, at) : captured;
        text.remove_prefix(at + size);
        if (is_last) {
            return text.empty() ? std::optional(captured) : std::nullopt;
        }
        wildcard = pattern[size];
        pattern.remove_prefix(size + 1);
    }
}

std::optional<std::string_view> match_kernel_patterns(std::string_view patterns, std::string_view text) {
    while (!patterns.empty()) {
        if (const auto captured = match_kernel_pattern(take_until(patterns, ' '), text)) {
            return captured;
        }
    }
    return std::nullopt;
}

template <class Row, std::size_t Size>
const Row* kernel_row(const std::array<Row, Size>& table, std::string_view text) {
    const auto* const row = std::ranges::find_if(
        table, [&](const Row& each) { return match_kernel_patterns(each.patterns, text).has_value(); });
    return row == table.end() ? nullptr : row;
}

/// The runs of letters and digits, and of `also`.
std::vector<std::string_view> kernel_words(std::string_view text, char also = '_') {
    const auto is_word = [&](char c) { return c == also || std::isalnum(static_cast<unsigned char>(c)) != 0; };
    std::vector<std::string_view> words;
    for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_word)) != text.end();
         at += words.back().size()) {
        words.emplace_back(at, std::find_if_not(at, text.end(), is_word));
    }
    return words;
}

std::string without_namespaces(std::string_view rest) {
    constexpr std::string_view anonymous = "(anonymous namespace)";
    std::string text;
    for (std::size_t at = 0; (at = rest.find("::")) != std::string_view::npos; rest.remove_prefix(at + 2)) {
        const std::string_view piece = rest.substr(0, at);
        const std::size_t kept = piece.ends_with(anonymous) ? at - anonymous.size() : piece.find_last_of("<>(), }") + 1;
        text.append(piece.substr(0, kept)).append(kept == at ? "::" : "");
    }
    return text.append(rest);
}

/// A kernel's name in parts, and its row of the tables.
class KernelName {
public:
    explicit KernelName(std::string_view name) : name_(name), short_name_(name) {
        if (name.find_first_of("(<") != std::string_view::npos) {
            take_apart(name);
        }
        if (match_kernel_patterns(kernel_tables::wrappers, name_) && arguments_.starts_with('<')) {
            const std::string_view inner = arguments_.substr(1, arguments_.find_first_of("<>,", 1) - 1);
            name_ = inner == "..." ? name_ : std::string(inner);
            is_symbol_ = true;
        }
        family_ = is_symbol_ ? kernel_row(kernel_tables::symbols, name_) : kernel_row(kernel_tables::functions, name_);
    }

    KernelKind kind() const {
        if (family_ == nullptr) {
            return {};
        }
        KernelKind kind{family_->group, precision(), family_->tensor_cores};
        if (!is_symbol_ || kind.group > KernelGroup::attention) {
            return kind;
        }
        if (const auto* const code = kernel_row(kernel_tables::tensor_core_codes, name_)) {
            kind.tensor_cores = code->value;
        }
        const int bytes = std::to_array({0, 8, 4, 4, 2, 2, 1, 1}).at(static_cast<std::size_t>(kind.precision));
        kind.alignment = number_after("_align");
        if (kind.alignment == 0 && bytes > 0) {
            kind.alignment = number_after("_aligna") / bytes; // xmma counts bytes
        }
        // Kernels for fp64, and those without tensor cores, load one number at a time whatever the shape.
        kind.is_unaligned = kind.tensor_cores == TensorCores::used && kind.precision != Numbers::fp64 &&
                            kind.alignment * bytes > 0 && kind.alignment * bytes < aligned_bytes;
        return kind;
    }

    std::string words() const {
        if (family_ == nullptr) {
            const std::string arguments = arguments_.starts_with('<') ? without_namespaces(arguments_) : "";
            return short_name_ + arguments.substr(0, longest_arguments) +
                   (arguments.size() > longest_arguments ? "…" : "");
        }
        std::string words(family_->words);
        if (const std::size_t at = words.find_first_of("%@$"); at != std::string::npos) {
            words.replace(at, 1,
                          words[at] == '@'   ? operation()
                          : words[at] == '$' ? short_name_
                                             : std::string(*match_kernel_patterns(family_->patterns, name_)));
        }
        return words;
    }

private:
    void take_apart(std::string_view signature) {
        std::string bare = bare_function_name(signature);
        bare.resize(std::min(bare.find("[abi:"), bare.size())); // Numba's
        const std::size_t colon = bare.rfind(':');
        const std::string last = bare.substr(colon == std::string::npos ? 0 : colon + 1);
        if (last.empty()) {
            return;
        }
        name_ = bare;
        short_name_ = last;
        is_symbol_ = false;
        const std::size_t start = std::min(signature.find(last + '<'), signature.find(last + '('));
        arguments_ = start == std::string_view::npos ? "" : signature.substr(start + last.size());
        int depth = 0;
        for (std::size_t i = 0; arguments_.starts_with('<') && i < arguments_.size(); ++i) {
            depth += arguments_[i] == '<' ? 1 : arguments_[i] == '>' ? -1 : 0;
            arguments_ = depth == 0 ? arguments_.substr(0, i + 1) : arguments_;
        }
    }

    Numbers precision() const {
        if (is_symbol_ && !contains(name_, "::")) {
            const auto* const code = kernel_row(kernel_tables::precision_codes, name_);
            return code == nullptr ? Numbers::unknown : code->value;
        }
        std::vector<std::string_view> words = kernel_words(arguments_);
        words.emplace_back(short_name_);
        for (const auto& [patterns, precision] : kernel_tables::argument_precisions) {
            if (std::ranges::any_of(words,
                                    [&](auto word) { return match_kernel_patterns(patterns, word).has_value(); })) {
                return precision;
            }
        }
        return Numbers::unknown;
    }

    std::string operation() const {
        for (const std::string_view word : kernel_words(arguments_)) {
            if (const auto* const row = kernel_row(kernel_tables::operations, word); row && !row->value.empty()) {
                return std::string(row->value == "%" ? *match_kernel_patterns(row->patterns, word) : row->value);
            }
        }
        return "operation";
    }

    /// Of two digits at most, or 0.
    int number_after(std::string_view key) const {
        const std::size_t at = name_.find(key);
        std::string_view rest =
            std::string_view(name_).substr(at == std::string::npos ? name_.size() : at + key.size());
        const std::string_view digits = take_until(rest, '_');
        return digits.size() > 2 ? 0 : parse_number<std::uint8_t>(digits).value_or(0);
    }

    std::string name_; ///< with its namespaces, as the tables have it
    std::string short_name_;
    std::string_view arguments_; ///< a template's, or else the parameters, with their brackets
    bool is_symbol_ = true;
    const kernel_tables::Family* family_ = nullptr;
};

/// For each of the others, the first word of `own` that differs from it.
std::string telling_words(const std::vector<std::string_view>& own,
                          const std::vector<std::vector<std::string_view>>& all) {
    std::map<std::ptrdiff_t, std::string_view> words;
    for (const auto& other : all) {
        if (const auto word = std::ranges::mismatch(own, other).in1; word != own.end()) {
            words[word - own.begin()] = *word;
        }
    }
    return join(words, " ", [](const auto& entry) { return entry.second; });
}

struct KnownKernel {
    KernelKind kind;
    std::string readable_name;
};

/// A report asks about the same names for each of its steps, so the answers are kept.
const KnownKernel& known_kernel(std::string_view name) {
    constexpr std::size_t most_kept = 4096;
    thread_local std::map<std::string, KnownKernel, std::less<>> kept;
    if (const auto found = kept.find(name); found != kept.end()) {
        return found->second;
    }
    if (kept.size() >= most_kept) {
        kept.clear();
    }
    const KernelName parsed(name);
    const KernelKind kind = parsed.kind();
    std::vector<std::string_view> notes{
        numbers_ids.at(static_cast<std::size_t>(kind.precision)),
        std::to_array({"", "no tensor cores", "tensor cores"}).at(static_cast<std::size_t>(kind.tensor_cores)),
        kind.is_unaligned ? "unaligned" : ""};
    std::erase(notes, "");
    return kept[std::string(name)] = {kind, parsed.words() + (notes.empty() ? "" : " (" + join(notes, ", ") + ")")};
}

} // namespace

KernelKind kind_of_kernel(std::string_view name) {
    return known_kernel(name).kind;
}

std::string readable_name(std::string_view name) {
    return known_kernel(name).readable_name;
}

std::vector<std::string> readable_names(const std::vector<std::string_view>& names) {
    std::map<std::string_view, std::string> labels;
    std::map<std::string, std::vector<std::string_view>> alike;
    for (const std::string_view name : names) {
        if (labels.try_emplace(name).second) {
            alike[readable_name(name)].push_back(name);
        }
    }
    for (const auto& [label, kernels] : alike) {
        std::vector<std::vector<std::string_view>> words;
        for (const std::string_view name : kernels) {
            words.push_back(kernel_words(name.substr(name.starts_with("void ") ? 5 : 0), '0'));
        }
        std::map<std::string, int> seen;
        for (std::size_t i = 0; i < kernels.size(); ++i) {
            const std::string telling = telling_words(words[i], words);
            const int count = ++seen[telling];
            labels[kernels[i]] = formatted("{}{}{}", label, telling.empty() ? "" : formatted(" [{}]", telling),
                                           count > 1 ? formatted(" #{}", count) : "");
        }
    }
    std::vector<std::string> result;
    result.reserve(names.size());
    for (const std::string_view name : names) {
        result.push_back(labels[name]);
    }
    return result;
}

} // namespace gpuscope::knowledge
