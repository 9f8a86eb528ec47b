#include "stacks/python/symbols.hpp"

#include <elf.h>

#include "base/text.hpp"

namespace gpuscope::stacks::python {
namespace {

/// No real file comes near this many segments, dynamic entries, or symbols with one hash.
constexpr std::size_t longest_elf_list = 128;

} // namespace

Symbols::Symbols(std::string_view maps, const ReadMemory& read) : read_(read) {
    constexpr std::size_t most_modules = 32;
    bool is_executable = true;
    std::string_view file;
    Address start = 0;
    while (!maps.empty() && modules_.size() < most_modules) {
        std::string_view line = take_until(maps, '\n');
        std::string_view range = take_word(line);
        const bool has_code = contains(take_word(line), "x");
        const bool is_start = parse_number<Address>(take_word(line), 16) == 0U;
        const std::string_view path = line.substr(std::min(line.find('/'), line.size()));
        if (is_start && !path.empty()) {
            file = path;
            start = parse_number<Address>(take_until(range, '-'), 16).value_or(0);
        }
        // Only files with code are touched: reading a device's mapping could disturb the job.
        if (has_code && !path.empty() && path == file) {
            const std::string_view name = path.substr(path.rfind('/') + 1);
            if (std::exchange(is_executable, false) || name.starts_with("python") || name.starts_with("libpython") ||
                name.starts_with("libpypy") || name.starts_with("libc.so") || name.starts_with("libc-2.")) {
                add(start);
            }
            file = {};
        }
    }
}

void Symbols::add(Address start) {
    const auto header = read_value<Elf64_Ehdr>(read_, start);
    if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64) {
        return;
    }
    std::vector<Elf64_Phdr> segments(std::min<std::size_t>(header->e_phnum, longest_elf_list));
    read_(start + header->e_phoff, std::as_writable_bytes(std::span(segments)));
    const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (first == segments.end() || dynamic == segments.end()) {
        return;
    }
    const Address bias = start - (first->p_vaddr - first->p_offset);
    std::vector<Elf64_Dyn> entries(std::min(dynamic->p_memsz / sizeof(Elf64_Dyn), longest_elf_list));
    read_(bias + dynamic->p_vaddr, std::as_writable_bytes(std::span(entries)));
    const auto table = [&](Elf64_Sxword tag) -> Address {
        const auto entry = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
        if (entry == entries.end()) {
            return 0;
        }
        return entry->d_un.d_ptr + (entry->d_un.d_ptr < start ? bias : 0); // glibc relocates these, and musl does not.
    };
    modules_.push_back({bias, table(DT_SYMTAB), table(DT_STRTAB), table(DT_GNU_HASH)});
}

Address Symbols::find(std::string_view name) const {
    for (const Module& module : modules_) {
        if (const Address address = find_in(module, name)) {
            return address;
        }
    }
    return 0;
}

Address Symbols::find_in(const Module& module, std::string_view name) const {
    struct GnuHashHeader {
        std::uint32_t buckets, first_symbol, filter_words, filter_shift;
    };

    const auto header = read_value<GnuHashHeader>(read_, module.hashes);
    if (!header || header->buckets == 0) {
        return 0;
    }
    std::uint32_t hash = 5381;
    for (const char letter : name) {
        hash = hash * 33 + static_cast<unsigned char>(letter);
    }
    const Address buckets = module.hashes + sizeof(GnuHashHeader) + Address{header->filter_words} * 8;
    const Address chains = buckets + (Address{header->buckets} - header->first_symbol) * 4;
    const Address first = read_value<std::uint32_t>(read_, buckets + Address{hash % header->buckets} * 4).value_or(0);
    for (Address index = first; first != 0 && index < first + longest_elf_list; ++index) {
        const std::uint32_t entry = read_value<std::uint32_t>(read_, chains + index * 4).value_or(1);
        if ((entry | 1U) == (hash | 1U)) {
            const auto symbol =
                read_value<Elf64_Sym>(read_, module.symbols + index * sizeof(Elf64_Sym)).value_or(Elf64_Sym{});
            std::string text(name.size() + 1, '?');
            read_(module.names + symbol.st_name, std::as_writable_bytes(std::span(text)));
            if (symbol.st_shndx != SHN_UNDEF && text.starts_with(name) && text.back() == '\0') {
                return module.bias + symbol.st_value;
            }
        }
        if ((entry & 1U) != 0) { // the last of its bucket
            break;
        }
    }
    return 0;
}

} // namespace gpuscope::stacks::python
