#include "stacks/native/unwinder.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "platform/file.hpp"
#include "platform/instruction_sampler.hpp"

namespace gpuscope::stacks::native {
namespace {

constexpr std::size_t most_unwound_frames = 128;
/// The process's list of files is read again when a frame is in none of them, and now and then for libraries that
/// have taken another's place.
constexpr Duration least_modules_period = 500ms;
constexpr Duration modules_period = 20s;

/// The kernel gives every process the same vDSO, so ours stands in for the job's.
Elf* own_vdso(const Elfutils& api) {
    static std::string image = [] {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto* const header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
        return header == nullptr ? std::string()
                                 : std::string(reinterpret_cast<const char*>(header),
                                               header->e_shoff + (std::size_t{header->e_shnum} * header->e_shentsize));
    }();
    return api.elf_memory(image.data(), image.size());
}

/// Arm code that uses pointer authentication keeps a signature in the upper bits of a return address.
std::uint64_t without_signature(std::uint64_t address) {
#ifdef __aarch64__
    // `hint 7` is `xpaclri`, which does nothing on a processor that cannot sign.
    asm("mov x30, %0; hint 7; mov %0, x30" : "+r"(address) : : "x30");
#endif
    return address;
}

/// Arm's vDSO has no unwind tables, but its clocks call nothing, so the link register still says who called them.
/// None on other processors.
std::optional<ThreadImage> caller_of_vdso(ThreadImage image) {
    constexpr int frame_pointer = 29;
    constexpr int link_register = 30;
    std::array<std::uint64_t, 2> saved{}; // those two registers, if the function has put them on the stack
    if (!image.registers.contains(link_register) || image.stack.size() < sizeof saved) {
        return std::nullopt;
    }
    std::memcpy(saved.data(), image.stack.data(), sizeof saved);
    image.address = without_signature(image.registers[link_register]);
    if (without_signature(saved[1]) == image.address) {
        // The caller is the C library, whose frame pointer is its stack pointer.
        image.registers[frame_pointer] = image.registers[InstructionSampler::stack_pointer] = saved[0];
    }
    return image;
}

} // namespace

int Unwinder::open_module(Dwfl_Module* module, void** unwinder, const char* name, Dwarf_Addr /*base*/, char** /*path*/,
                          Elf** elf) {
    Unwinder& self = *static_cast<Unwinder*>(*unwinder);
    if (std::string_view(name).starts_with("[vdso")) {
        self.objects_[module] = std::make_shared<ObjectId>(ObjectId{.path = "[vdso]"});
        *elf = own_vdso(*self.api_);
        return -1;
    }
    const std::string program = formatted("/proc/{}/exe", self.pid_);
    const bool is_program = read_link(program) == name;
    const std::string path = is_program ? program : formatted("/proc/{}/root{}", self.pid_, name);
    struct stat file{};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) {
        return -1;
    }
    self.objects_[module] = std::make_shared<ObjectId>(ObjectId{path, is_program, file.st_size, file.st_mtime});
    return open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

void Unwinder::read_modules() {
    static constexpr Dwfl_Callbacks files{.find_elf = open_module, .find_debuginfo = find_no_debug_file};
    static constexpr Dwfl_Thread_Callbacks thread{
        .next_thread = [](Dwfl*, void*, void**) { return 0; },
        .get_thread =
            [](Dwfl*, pid_t, void* unwinder, void** argument) {
                *argument = unwinder;
                return true;
            },
        .memory_read =
            [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* unwinder) {
                const ThreadImage& image = *static_cast<Unwinder*>(unwinder)->image_;
                const std::uint64_t offset = address - image.stack_pointer;
                const bool is_copied = offset < image.stack.size() && image.stack.size() - offset >= sizeof *word;
                if (is_copied) {
                    std::memcpy(word, image.stack.data() + offset, sizeof *word);
                    *word = without_signature(*word); // Only addresses matter here.
                }
                return is_copied;
            },
        .set_initial_registers =
            [](Dwfl_Thread* target, void* unwinder) {
                const Unwinder& self = *static_cast<Unwinder*>(unwinder);
                self.api_->dwfl_thread_state_register_pc(target, self.image_->address);
                return std::ranges::all_of(self.image_->registers, [&](const auto& each) {
                    const Dwarf_Word value = without_signature(each.second);
                    return self.api_->dwfl_thread_state_registers(target, each.first, 1, &value);
                });
            }};
    const auto adopt = [](Dwfl_Module*, void** owner, const char*, Dwarf_Addr, void* unwinder) -> int {
        *owner = unwinder;
        return DWARF_CB_OK;
    };
    objects_.clear();
    session_.reset(api_->dwfl_begin(&files));
    api_->dwfl_linux_proc_report(session_.get(), pid_);
    api_->dwfl_report_end(session_.get(), nullptr, nullptr);
    api_->dwfl_getmodules(session_.get(), adopt, this, 0);
    api_->dwfl_attach_state(session_.get(), nullptr, pid_, &thread, this);
}

bool Unwinder::add_frame(Dwfl_Frame* frame) {
    // The library would unwind once more to tell whether a signal interrupted the frame, so it is not asked.
    Dwarf_Addr address = 0;
    api_->dwfl_frame_pc(frame, &address, nullptr);
    address -= frames_.empty() ? 0U : 1U;
    Dwfl_Module* const module = api_->dwfl_addrmodule(session_.get(), address);
    Dwarf_Addr from = 0;
    Dwarf_Addr to = 0;
    api_->dwfl_module_info(module, nullptr, &from, &to, nullptr, nullptr, nullptr, nullptr);
    met_unknown_code_ = address < from || address >= to;
    Dwarf_Addr bias = 0;
    if (met_unknown_code_ || api_->dwfl_module_getelf(module, &bias) == nullptr) {
        return false;
    }
    frames_.push_back({objects_[module], address - bias});
    // Without a rule, the library would load all debug information, and then guess by the frame pointer.
    Dwarf_CFI* const rules = api_->dwfl_module_eh_cfi(module, &bias);
    Dwarf_Frame* rule = nullptr;
    const bool has_rule = api_->dwarf_cfi_addrframe(rules, address - bias, &rule) == 0;
    std::free(rule);
    return has_rule && frames_.size() < most_unwound_frames;
}

std::vector<Address> Unwinder::unwind(const ThreadImage& image, Instant time) {
    if (api_ == nullptr) {
        return {};
    }
    const auto take_frame = [](Dwfl_Frame* frame, void* unwinder) -> int {
        return static_cast<Unwinder*>(unwinder)->add_frame(frame) ? DWARF_CB_OK : DWARF_CB_ABORT;
    };
    const auto is_due = [&] {
        return !read_at_ || time - *read_at_ >= (met_unknown_code_ ? least_modules_period : modules_period);
    };
    image_ = &image;
    do {
        if (is_due()) {
            read_modules();
            read_at_ = time;
        }
        frames_.clear();
        api_->dwfl_getthread_frames(session_.get(), pid_, take_frame, this);
    } while (is_due());
    const bool ends_in_vdso = frames_.size() == 1 && frames_[0].object && frames_[0].object->path == "[vdso]";
    if (const auto caller = ends_in_vdso ? caller_of_vdso(image) : std::nullopt) {
        image_ = &*caller;
        api_->dwfl_getthread_frames(session_.get(), pid_, take_frame, this);
    }
    image_ = nullptr;
    return {frames_.rbegin(), frames_.rend()};
}

} // namespace gpuscope::stacks::native
