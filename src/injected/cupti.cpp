#include "injected/cupti.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include "injected/basics.hpp"

namespace gpuscope::injected {
namespace {

constexpr const char* path_variable = "GPUSCOPE_CUPTI";
constexpr std::array<int, 2> majors{13, 12};

using Paths = std::vector<std::string>;

Paths loaded_libraries() {
    Paths paths;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* list) {
            static_cast<Paths*>(list)->emplace_back(info->dlpi_name == nullptr ? "" : info->dlpi_name);
            return 0;
        },
        &paths);
    return paths;
}

bool is_named(const std::string& path, const std::string& start) {
    return path.compare(path.rfind('/') + 1, start.size(), start) == 0;
}

void add_once(Paths& paths, const std::string& path) {
    if (std::ranges::find(paths, path) == paths.end()) {
        paths.push_back(path);
    }
}

/// As patterns. Python's packages come first: a framework that is imported later must get the CUPTI that it came with.
Paths folders(const Paths& loaded) {
    Paths packages;
    Paths prefixes;
    for (const std::string& path : loaded) {
        if (const std::size_t place = path.find("-packages/"); place != std::string::npos) {
            add_once(packages, path.substr(0, place) + "-packages");
        }
        if (is_named(path, "libcudart.so") || is_named(path, "libcublas.so") || is_named(path, "libnvrtc.so")) {
            add_once(prefixes, path.substr(0, path.rfind('/')) + "/..");
        }
    }
    for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
        if (const std::string prefix = variable(name); !prefix.empty()) {
            add_once(packages, prefix + "/lib/python3*/site-packages");
            add_once(prefixes, prefix);
        }
    }
    Paths found;
    for (const std::string& folder : packages) {
        found.push_back(folder + "/nvidia/cu[0-9]*/lib/");
        found.push_back(folder + "/nvidia/cuda_cupti/lib/");
        add_once(prefixes, folder + "/../../..");
    }
    const auto add_prefix = [&](const std::string& prefix) {
        for (const char* folder : {"/lib64/", "/lib/", "/targets/*/lib/", "/extras/CUPTI/lib64/"}) {
            found.push_back(prefix + folder);
        }
    };
    std::ranges::for_each(prefixes, add_prefix);
    found.emplace_back(); // The ordinary search path.
    for (const char* prefix : {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"}) {
        add_prefix(prefix);
    }
    return found;
}

void* open_matching(const std::string& pattern) {
    glob_t matches{};
    void* library = nullptr;
    if (glob(pattern.c_str(), GLOB_NOCHECK, nullptr, &matches) == 0) {
        for (std::size_t i = matches.gl_pathc; i > 0 && library == nullptr; --i) { // The newest first.
            library = dlopen(matches.gl_pathv[i - 1], RTLD_LAZY | RTLD_LOCAL);
        }
    }
    globfree(&matches);
    return library;
}

void* open_cupti(int driver_major) {
    const Paths loaded = loaded_libraries();
    for (const std::string& path : loaded) {
        if (is_named(path, "libcupti.so") || is_named(path, "libcupti-")) {
            return dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        }
    }
    if (const std::string named = variable(path_variable); !named.empty()) {
        return dlopen(named.c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
    std::array<int, 2> order = majors;
    if (std::ranges::any_of(loaded, [](const std::string& path) { return is_named(path, "libcudart.so.12"); })) {
        std::ranges::reverse(order);
    }
    for (const int major : order) {
        for (const std::string& folder : major <= driver_major ? folders(loaded) : Paths()) {
            if (void* const library = open_matching(folder + "libcupti.so." + std::to_string(major))) {
                return library;
            }
        }
    }
    return nullptr;
}

template <class Function> bool bind(void* library, const char* name, Function& function) {
    function = reinterpret_cast<Function>(library == nullptr ? nullptr : dlsym(library, name));
    return function != nullptr;
}

bool bind_driver(Cupti& to) {
    void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return bind(driver, "cuDriverGetVersion", to.driver_version) && bind(driver, "cuDeviceGetCount", to.device_count) &&
           bind(driver, "cuDeviceGetUuid", to.device_uuid) && // Unlike _v2, it names the GPU of a MIG slice.
           bind(driver, "cuDeviceGetAttribute", to.device_attribute) &&
           bind(driver, "cuDevicePrimaryCtxGetState", to.primary_state) &&
           bind(driver, "cuDevicePrimaryCtxSetFlags_v2", to.set_primary_flags);
}

bool bind_cupti(void* from, Cupti& to) {
    decltype(&cuptiGetVersion) version = nullptr;
    bind(from, "cuptiActivityEnableDriverApi", to.enable_driver_call);
    bind(from, "cuptiActivityEnableRuntimeApi", to.enable_runtime_call);
    bind(from, "cuptiActivitySetAttribute", to.set_attribute);
    bind(from, "cuptiActivityRegisterTimestampCallback", to.set_clock);
    bind(from, "cuptiActivityFlushPeriod", to.set_flush_period);
    return bind(from, "cuptiGetVersion", version) && version(&to.version) == CUPTI_SUCCESS &&
           to.version >= Cupti::cuda_12_0 && bind(from, "cuptiGetResultString", to.result_string) &&
           bind(from, "cuptiGetTimestamp", to.timestamp) && bind(from, "cuptiGetCallbackName", to.callback_name) &&
           bind(from, "cuptiSetThreadIdType", to.set_thread_id_type) && bind(from, "cuptiSubscribe", to.subscribe) &&
           bind(from, "cuptiUnsubscribe", to.unsubscribe) && bind(from, "cuptiEnableCallback", to.enable_callback) &&
           bind(from, "cuptiActivityRegisterCallbacks", to.register_callbacks) &&
           bind(from, "cuptiActivityEnable", to.enable) && bind(from, "cuptiActivityDisable", to.disable) &&
           bind(from, "cuptiActivityFlushAll", to.flush) && bind(from, "cuptiActivityGetNextRecord", to.next_record) &&
           bind(from, "cuptiActivityGetNumDroppedRecords", to.dropped_records) &&
           bind(from, "cuptiActivityConfigureUnifiedMemoryCounter", to.configure_migration);
}

} // namespace

std::optional<Cupti> Cupti::find(std::string& problem) {
    Cupti cupti;
    int driver = 0;
    if (!bind_driver(cupti) || cupti.driver_version(&driver) != CUDA_SUCCESS || driver / 1000 < majors.back()) {
        problem = "the driver is older than CUDA 12. Upgrade it.";
        return std::nullopt;
    }
    void* const library = open_cupti(driver / 1000);
    const bool usable = bind_cupti(library, cupti);
    dlerror(); // What we have left there is not the job's error.
    if (usable) {
        return cupti;
    }
    problem = library != nullptr
                  ? "the job's CUPTI (NVIDIA's tracing library) is older than CUDA 12. Run the job with CUDA 12 or 13."
              : !variable(path_variable).empty()
                  ? variable(path_variable) + " cannot be loaded. Set GPUSCOPE_CUPTI to a libcupti.so, or unset it."
                  : "NVIDIA's CUPTI library was not found. Install nvidia-cuda-cupti with pip (nvidia-cuda-cupti-cu12 "
                    "for CUDA 12) or cuda-cupti with conda, or set GPUSCOPE_CUPTI to the path of a libcupti.so.";
    return std::nullopt;
}

std::string Cupti::text(CUptiResult result) const {
    const char* name = nullptr;
    return result_string(result, &name) == CUPTI_SUCCESS && name != nullptr ? name : std::to_string(result);
}

std::string Cupti::call_name(CUpti_CallbackId call) const {
    const char* name = nullptr;
    const auto domain = call < first_runtime_call ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
    if (callback_name(domain, call % first_runtime_call, &name) != CUPTI_SUCCESS || name == nullptr) {
        return {};
    }
    const std::string_view whole = name;
    return std::string(whole.substr(0, whole.find('_')));
}

void Cupti::record_call(CUpti_CallbackId call, bool on) const {
    if (const auto set = call < first_runtime_call ? enable_driver_call : enable_runtime_call) {
        set(call % first_runtime_call, on ? 1 : 0);
    }
}

bool Cupti::taken() const {
    CUpti_SubscriberHandle subscriber = nullptr;
    const CUptiResult result =
        subscribe(&subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
    if (result == CUPTI_SUCCESS) {
        unsubscribe(subscriber);
    }
    return result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

} // namespace gpuscope::injected
