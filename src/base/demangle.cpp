#include "base/demangle.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/utf8.hpp"

// libsupc++'s demangler, in the form that gives its text piece by piece. It returns 0 for success, and uses no heap.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __gcclibcxx_demangle_callback(const char* name, void (*take)(const char*, std::size_t, void*),
                                             void* taker);

namespace gpuscope {
namespace {

constexpr std::size_t longest_shown = 1000;

/// The demangler refuses names of over a thousand bytes, which templates easily reach. Their start is plain enough.
std::string start_of(std::string_view mangled) {
    std::vector<std::string> parts;
    mangled.remove_prefix(mangled.starts_with("_ZN") ? 3 : 2);
    while (true) {
        const std::size_t digits = std::min(mangled.find_first_not_of("0123456789"), mangled.size());
        const auto length = parse_number<std::size_t>(mangled.substr(0, digits));
        if (!length || *length > mangled.size() - digits) {
            return parts.empty() ? "" : join(parts, "::") + "<...>";
        }
        parts.emplace_back(mangled.substr(digits, *length));
        mangled.remove_prefix(digits + *length);
    }
}

/// A name refers back to its own parts, so 300 bytes can stand for gigabytes. It stops at what can be shown.
std::string spelt_out(const std::string& mangled) {
    struct Enough : std::exception {};
    const auto take = [](const char* piece, std::size_t size, void* so_far) {
        if (static_cast<std::string*>(so_far)->append(piece, size).size() >= longest_shown) {
            throw Enough();
        }
    };
    std::string text;
    try {
        return __gcclibcxx_demangle_callback(mangled.c_str(), take, &text) == 0 ? text : start_of(mangled);
    } catch (const Enough&) {
        return text;
    }
}

} // namespace

std::string demangled(const std::string& name) {
    const std::string plain = name.starts_with("_Z") ? spelt_out(name) : "";
    return valid_utf8((plain.empty() ? name : plain).substr(0, longest_shown));
}

std::string bare_function_name(std::string_view signature) {
    std::string name;
    int depth = 0;
    std::string_view rest = signature.substr(0, signature.find(" [clone "));
    const auto skip = [&](std::string_view text) {
        const bool found = rest.starts_with(text);
        rest.remove_prefix(found ? text.size() : 0);
        return found;
    };
    while (!rest.empty()) {
        if (skip("(anonymous namespace)::") || skip("[abi:cxx11]")) {
            continue;
        }
        const bool names_operator = depth == 0 && (name == "operator" || name.ends_with("::operator"));
        const std::string_view piece = rest.substr(0, names_operator ? rest.find('(', 1) : 1);
        rest.remove_prefix(piece.size());
        if (names_operator) {
            name += piece;
            continue;
        }
        if (piece == "(" || piece == "<") {
            ++depth;
        } else if (piece == ")" || piece == ">") {
            depth = std::max(depth - 1, 0);
            for (const char* qualifier : {" const", " &&", " &"}) {
                skip(qualifier);
            }
        } else if (depth == 0 && piece == " ") { // What came before was the result's type.
            name.clear();
        } else if (depth == 0) {
            name += piece;
        }
    }
    return name;
}

} // namespace gpuscope
