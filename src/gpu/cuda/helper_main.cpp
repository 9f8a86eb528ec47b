#include "gpu/cuda/helper_main.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "base/uuid.hpp"
#include "gpu/cuda/driver.hpp"
#include "model/properties.hpp"
#include "platform/helper.hpp"
#include "platform/wire.hpp"

namespace gpuscope::cuda {
namespace {

CudaDevice describe(decltype(&cuDeviceGetAttribute) get_attribute, CUdevice device, const CUuuid& uuid) {
    const auto get = [&](CUdevice_attribute attribute) {
        int value = 0;
        return get_attribute(&value, attribute, device) == CUDA_SUCCESS ? Reading(value) : Reason::unsupported;
    };
    return {
        .uuid = uuid_text(uuid.bytes),
        .sm_count = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .clock_khz = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        .warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .max_threads_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .max_threads_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .max_block_size = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                           get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
        .max_grid_size = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                          get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
        .shared_memory_per_block_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        .shared_memory_per_block_optin_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .l2_cache_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .memory_bus_bits = get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
        .single_to_double_ratio = get(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
        .copy_engines = get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
        .kernel_timeout = get(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT),
        .can_map_host_memory = get(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY),
    };
}

CudaInventory take_inventory() {
    const auto library = open_driver();
    if (!library) {
        return {.failure = library.error()};
    }
    auto* const init = library->find<decltype(cuInit)>("cuInit");
    auto* const get_count = library->find<decltype(cuDeviceGetCount)>("cuDeviceGetCount");
    auto* const get_device = library->find<decltype(cuDeviceGet)>("cuDeviceGet");
    auto* const get_attribute = library->find<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute");
    // The first version gives the GPU's own UUID under MIG too, and that is the one to match.
    auto* get_uuid = library->find<decltype(cuDeviceGetUuid_v2)>("cuDeviceGetUuid");
    get_uuid = get_uuid != nullptr ? get_uuid : library->find<decltype(cuDeviceGetUuid_v2)>("cuDeviceGetUuid_v2");
    if (init == nullptr || get_count == nullptr || get_device == nullptr || get_attribute == nullptr ||
        get_uuid == nullptr) {
        return {.failure =
                    Failure{formatted("{} is older than CUDA 9.2.", library->path()), "Update the NVIDIA driver."}};
    }
    int count = 0;
    CUresult status = init(0);
    if (status == CUDA_SUCCESS) {
        status = get_count(&count);
    }
    if (status != CUDA_SUCCESS) {
        return {.failure = init_failure(status),
                .refused = status != CUDA_ERROR_STUB_LIBRARY,
                .not_ready = status == CUDA_ERROR_SYSTEM_NOT_READY};
    }
    CudaInventory inventory;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        CUdevice device = 0;
        CUuuid uuid{};
        if (get_device(&device, ordinal) != CUDA_SUCCESS || get_uuid(&uuid, device) != CUDA_SUCCESS) {
            return {.failure = Failure{formatted("The CUDA driver cannot identify its device {}.", ordinal),
                                       "Look for NVRM lines in `dmesg`."}};
        }
        inventory.devices.push_back(describe(get_attribute, device, uuid));
    }
    return inventory;
}

} // namespace

void helper_main() {
    const Channel channel = become_helper(helper_role);
    // See every GPU, and apply the user's CUDA_VISIBLE_DEVICES to that order afterwards.
    unsetenv("CUDA_VISIBLE_DEVICES");
    std::_Exit(channel.send(encode(take_inventory())) ? 0 : 1);
}

} // namespace gpuscope::cuda
