#include "present/export/column_types.hpp"

#include <array>

#include "base/text.hpp"
#include "present/export/export_output.hpp"

namespace gpuscope::exports {
namespace {

struct ColumnsOfType {
    std::string_view type;
    std::string_view columns; ///< separated by spaces
};

constexpr auto columns_by_type = std::to_array<ColumnsOfType>({
    {"time", "time"},
    {"text", "host uuid name step steps user type owner slurm_job container command process writer parent kind text "
             "status verdict verdict_before verdict_after confidence evidence advice gain id severity title detail "
             "remedy change figure compute_capability compute_mode driver_model pci_address local_cpus vbios "
             "driver_version cuda_version notices clock_reasons source metric panel series gpu_label unit style "
             "file function code category basis library_function state module cause container_name pod namespace "
             "jupyterhub_user"},
    {"integer", "gpu_index cuda_index pid parent_pid tid slice depth xid writers rank line"},
    {"count", "count clock_reasons_mask"},
    {"boolean", "in_job used_by_job energy_estimated visible sampled overlaps_copies kernel_timeout "
                "can_map_host_memory ecc_enabled persistence_mode mig is_rate has_key"},
    {"list", "gpus inside"},
});

} // namespace

std::string column_types_json() {
    JsonObject types;
    for (const auto& [type, columns] : columns_by_type) {
        for (const std::string_view column : split(columns, ' ')) {
            types.add(column, type);
        }
    }
    return JsonObject().add("schema", 1.0).add_json("column_types", types.text()).text() + '\n';
}

} // namespace gpuscope::exports
