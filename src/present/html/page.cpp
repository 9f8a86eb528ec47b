#include "present/html/page.hpp"

#include <cassert>

#include "base/text.hpp"

// C++20 has no #embed, and the assembler does it without a generated source file.
asm(".pushsection .rodata\n"
    "gpuscope_page:\n"
    ".incbin \"" PAGE_FOLDER "/page.html\"\n"
    ".byte 0\n"
    "gpuscope_policy:\n"
    ".incbin \"" PAGE_FOLDER "/policy.txt\"\n"
    ".byte 0\n"
    ".popsection\n");

// NOLINTBEGIN(modernize-avoid-c-arrays): their lengths are the assembler's.
extern "C" [[gnu::visibility("hidden")]] const char gpuscope_page[];
extern "C" [[gnu::visibility("hidden")]] const char gpuscope_policy[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace gpuscope {
namespace {

constexpr std::string_view data_tag = R"(<script type="application/json" id="data">)";
constexpr std::string_view placeholder = "@DATA@";

} // namespace

std::string page_html(std::string_view data) {
    assert(!contains(data, "<"));
    std::string page = gpuscope_page;
    return page.replace(page.find(placeholder, page.find(data_tag)), placeholder.size(), data);
}

std::string_view page_policy() {
    return trim(gpuscope_policy);
}

bool is_page(std::string_view text) {
    return contains(text, data_tag) && contains(text, "gpuscope");
}

} // namespace gpuscope
