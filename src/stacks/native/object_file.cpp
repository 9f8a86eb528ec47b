#include "stacks/native/object_file.hpp"

#include <algorithm>
#include <cstring>

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "stacks/native/names.hpp"

namespace gpuscope::stacks::native {
namespace {

constexpr int most_symbols = 2'000'000;
constexpr std::size_t most_named_addresses = 8192;

} // namespace

ObjectFile::ObjectFile(const ObjectId& id) : id_(id), library_(id.is_program ? "" : base_name(id.path)) {
    static constexpr Dwfl_Callbacks callbacks{.find_debuginfo = find_no_debug_file};
    const Elfutils* const api = Elfutils::get();
    if (struct stat file{};
        stat(id.path.c_str(), &file) == 0 && S_ISREG(file.st_mode)) { // Opening a device acts on it.
        file_ = Descriptor(open(id.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    }
    if (api != nullptr && is_unchanged()) {
        session_.reset(api->dwfl_begin(&callbacks));
        const std::string opened = formatted("/proc/self/fd/{}", file_.get());
        module_ = api->dwfl_report_elf(session_.get(), "", opened.c_str(), -1, 0, true);
        api->dwfl_report_end(session_.get(), nullptr, nullptr);
    }
}

bool ObjectFile::is_unchanged() const {
    struct stat file{};
    return fstat(file_.get(), &file) == 0 && file.st_size == id_.bytes && file.st_mtime == id_.modified;
}

void ObjectFile::read_symbols() {
    const Elfutils& api = *Elfutils::get();
    const int count = std::min(api.dwfl_module_getsymtab(module_), most_symbols);
    for (int i = 1; i < count; ++i) {
        GElf_Sym symbol{};
        GElf_Addr address = 0;
        const char* const name = api.dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr);
        if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
            symbol.st_size > 0) {
            symbols_.push_back({address, address + symbol.st_size, name});
        }
    }
    std::ranges::sort(symbols_, {}, &Symbol::from);
}

std::string ObjectFile::symbol_at(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::from);
    if (after == symbols_.begin() || address >= std::prev(after)->to) {
        return "";
    }
    // Of a function's several names, people know `read` better than `__libc_read`.
    const auto aliases = std::ranges::equal_range(symbols_, std::prev(after)->from, {}, &Symbol::from);
    return std::ranges::min(
               aliases, {},
               [](const Symbol& each) { return std::pair(std::strspn(each.name, "_"), std::strlen(each.name)); })
        .name;
}

const std::vector<Frame>& ObjectFile::frames_at(std::uint64_t address) {
    if (const auto known = named_.find(address); known != named_.end()) {
        return known->second;
    }
    if (named_.size() >= most_named_addresses) {
        named_.clear();
    }
    if (!is_unchanged()) { // The library has mapped it, and reading beyond the end of a shortened file is fatal.
        module_ = nullptr;
        debug_info_.reset();
        symbols_.clear();
    }
    if (module_ != nullptr && !debug_info_) {
        debug_info_.emplace(module_);
        read_symbols();
    }
    std::vector<Frame> frames = debug_info_ ? debug_info_->frames_at(address) : std::vector<Frame>();
    frames.resize(std::max<std::size_t>(frames.size(), 1));
    frames.front().function = symbol_at(address);
    for (Frame& frame : frames) {
        frame.language = Language::native;
        frame.function = function_name(frame.function);
        frame.library = library_;
        // Some packages come with debug information. A library is the user's own only if its source is here.
        if (!library_.empty() && !exists(frame.file)) {
            frame.file.clear();
            frame.line = 0;
        }
    }
    return named_[address] = std::move(frames);
}

} // namespace gpuscope::stacks::native
