// The library as an NVTX tool. Each copy of NVTX in a process, and every library has its own, gets our functions.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <utf8/unchecked.h>

#include "injected/agent.hpp"
#include "injected/ranges.hpp"

namespace gpuscope::injected {
namespace {

/// Libraries that mark their own calls, by the start of their domain's name. Those are no steps of the job.
constexpr auto library_domains =
    std::to_array<std::string_view>({"NCCL", "NVSHMEM", "CCCL", "CUB", "Thrust", "cuBLAS", "cuDNN", "cuFFT", "cuSOLVER",
                                     "cuSPARSE", "cuTENSOR", "TSL"});
constexpr std::size_t longest_message = 400;
constexpr std::size_t most_kept = 65536;
constexpr char ignored_domain = 0; ///< its address is their handle

std::string narrow(const wchar_t* text) {
    std::string bytes;
    for (; text != nullptr && *text != 0 && bytes.size() < longest_message; ++text) {
        utf8::unchecked::append(std::bit_cast<char32_t>(*text), std::back_inserter(bytes));
    }
    return bytes;
}

std::string_view narrow(const char* text) {
    return text == nullptr ? std::string_view() : std::string_view(text, strnlen(text, longest_message));
}

/// The handle of a domain or a registered string is its text, kept for good: also in a forked child, so without a lock.
const std::string* kept(std::string_view text) {
    static std::array<std::atomic<const std::string*>, most_kept> table{};
    static const std::string* const surplus = new std::string(surplus_name);
    constexpr std::size_t most_tries = 64;
    const std::size_t hash = std::hash<std::string_view>()(text);
    for (std::size_t i = 0; i < most_tries; ++i) {
        auto& place = table[(hash + i) % most_kept];
        const std::string* there = place;
        if (there == nullptr) {
            auto made = std::make_unique<const std::string>(text);
            if (place.compare_exchange_strong(there, made.get())) {
                return made.release();
            }
        }
        if (*there == text) {
            return there;
        }
    }
    return surplus;
}

/// NVTX is C, so nothing may be thrown.
template <class Result> Result in_domain(const void* domain, Result otherwise, const auto& call) {
    try {
        Ranges* const ours = domain == &ignored_domain ? nullptr : ranges();
        return ours == nullptr ? otherwise : call(*ours);
    } catch (const std::exception&) {
        return otherwise;
    }
}

auto with_message(const nvtxEventAttributes_t* event, const auto& call) {
    const int type = event == nullptr ? NVTX_MESSAGE_UNKNOWN : event->messageType;
    if (type == NVTX_MESSAGE_TYPE_UNICODE) {
        return call(narrow(event->message.unicode));
    }
    if (type == NVTX_MESSAGE_TYPE_REGISTERED && event->message.registered != nullptr) {
        return call(*reinterpret_cast<const std::string*>(event->message.registered));
    }
    return call(narrow(type == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : nullptr));
}

int push_event(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
    return in_domain(domain, NVTX_NO_PUSH_POP_TRACKING, [&](Ranges& ours) {
        return with_message(event, [&](std::string_view name) { return ours.push(domain, name); });
    });
}

int pop(nvtxDomainHandle_t domain) {
    return in_domain(domain, NVTX_NO_PUSH_POP_TRACKING, [&](Ranges& ours) { return ours.pop(domain); });
}

nvtxRangeId_t start_event(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
    return in_domain(domain, nvtxRangeId_t{0}, [&](Ranges& ours) {
        return with_message(event, [&](std::string_view name) { return ours.start(name); });
    });
}

void end(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    in_domain(domain, false, [&](Ranges& ours) {
        ours.end(id);
        return true;
    });
}

template <class Char> int push_text(const Char* text) {
    return in_domain(nullptr, NVTX_NO_PUSH_POP_TRACKING,
                     [&](Ranges& ours) { return ours.push(nullptr, narrow(text)); });
}

template <class Char> nvtxRangeId_t start_text(const Char* text) {
    return in_domain(nullptr, nvtxRangeId_t{0}, [&](Ranges& ours) { return ours.start(narrow(text)); });
}

template <class Char> const std::string* register_string(nvtxDomainHandle_t /*domain*/, const Char* text) {
    try {
        return kept(narrow(text));
    } catch (const std::exception&) {
        return nullptr;
    }
}

template <class Char> const void* create_domain(const Char* text) {
    const std::string* const name = register_string(nullptr, text);
    const auto names_it = [&](std::string_view start) { return name->starts_with(start); };
    return name == nullptr || std::ranges::any_of(library_domains, names_it) ? static_cast<const void*>(&ignored_domain)
                                                                             : name;
}

/// An older NVTX has shorter tables.
class Table {
public:
    Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
        if (callbacks.GetModuleFunctionTable(module, &places_, &size_) == 0) {
            size_ = 0;
        }
    }

    template <class Result, class... Arguments> void set(unsigned id, Result (*function)(Arguments...)) const {
        if (id < size_ && places_[id] != nullptr) {
            *places_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
        }
    }

private:
    NvtxFunctionTable places_ = nullptr;
    unsigned size_ = 0;
};

void install(const NvtxExportTableCallbacks& callbacks) {
    const Table plain(callbacks, NVTX_CB_MODULE_CORE);
    plain.set(NVTX_CBID_CORE_RangePushA, push_text<char>);
    plain.set(NVTX_CBID_CORE_RangePushW, push_text<wchar_t>);
    plain.set(
        NVTX_CBID_CORE_RangePushEx, +[](const nvtxEventAttributes_t* event) { return push_event(nullptr, event); });
    plain.set(NVTX_CBID_CORE_RangePop, +[] { return pop(nullptr); });
    plain.set(NVTX_CBID_CORE_RangeStartA, start_text<char>);
    plain.set(NVTX_CBID_CORE_RangeStartW, start_text<wchar_t>);
    plain.set(
        NVTX_CBID_CORE_RangeStartEx, +[](const nvtxEventAttributes_t* event) { return start_event(nullptr, event); });
    plain.set(NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { end(nullptr, id); });
    const Table domains(callbacks, NVTX_CB_MODULE_CORE2);
    domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_event);
    domains.set(NVTX_CBID_CORE2_DomainRangePop, pop);
    domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start_event);
    domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
    domains.set(NVTX_CBID_CORE2_DomainCreateA, create_domain<char>);
    domains.set(NVTX_CBID_CORE2_DomainCreateW, create_domain<wchar_t>);
}

} // namespace
} // namespace gpuscope::injected

/// NVTX calls this before its first range, since NVTX_INJECTION64_PATH names this library.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
    const auto* const callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
    if (callbacks == nullptr || callbacks->struct_size < sizeof(NvtxExportTableCallbacks)) {
        return 0;
    }
    gpuscope::injected::install(*callbacks);
    return 1;
}
