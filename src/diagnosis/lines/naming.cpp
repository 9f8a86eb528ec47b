#include "diagnosis/lines/naming.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/lines/looks.hpp"

namespace gpuscope::lines {
namespace {

bool is_public(const Frame* frame) {
    const std::string_view function = frame->function;
    const std::string_view last = function.substr(function.rfind('.') + 1);
    const bool is_private = last.starts_with('_') && !is_one_of(last, "__init__ __getitem__ __next__ __iter__");
    return !function.empty() && !is_private && frame->library != cuda_call_library &&
           !contains(function, frame->language == Language::native ? "??" : "<") &&
           !is_one_of(last, "wrapper wrapped inner decorate_context call") && !is_in(*frame, "contextlib functools");
}

std::string package_of(const Frame* frame) {
    const std::string module = frame->module();
    return frame->language == Language::python ? module.substr(0, module.find('.')) : frame->library;
}

} // namespace

Site site_of(const StackTable& table, StackId stack, StackId worker_stack) {
    Site site;
    const auto descend = [&](Frames frames) {
        for (const Frame* const frame : frames) {
            site.below.push_back(frame);
            if (frame->is_own()) {
                site.own = frame;
                site.below.clear();
            }
        }
    };
    descend(table.frames_of(stack));
    if (worker_stack != 0) {
        const Frame* const waiting = site.own;
        site.below.clear();
        descend(after_fork(table.frames_of(worker_stack)));
        site.awaited_at = site.own != waiting ? waiting : nullptr;
    }
    return site;
}

const Frame* place_of(const Site& site) {
    const Frame* const telling = site.own != nullptr ? site.own : telling_function(site.below);
    return telling != nullptr || site.below.empty() ? telling : site.below.back();
}

const Frame* called_function(Frames below) {
    const auto found = std::ranges::find_if(below, is_public);
    // A `for` loop over a loader calls nothing by name.
    return found == below.end() || (*found)->function.ends_with("__next__") ? telling_function(below) : *found;
}

const Frame* telling_function(Frames below) {
    const Frame* first = nullptr;
    const Frame* telling = nullptr;
    for (const Frame* const frame : below) {
        // It is the deepest function of the framework, or else where the last library that it called was entered.
        if (is_public(frame) && !is_in_standard_library(*frame)) {
            first = first != nullptr ? first : frame;
            const bool enters = telling == nullptr || package_of(frame) != package_of(telling);
            telling = enters || package_of(frame) == package_of(first) ? frame : telling;
        }
    }
    const auto any = std::ranges::find_if(below, is_public);
    return telling != nullptr || any == below.end() ? telling : *any;
}

std::string public_name(const Frame* frame) {
    if (frame == nullptr) {
        return "";
    }
    const std::string module = frame->module();
    const std::string shown = module.substr(0, module.find("._"));
    return shown.empty() ? frame->function : shown + "." + frame->function;
}

} // namespace gpuscope::lines
