#include "support/cards.hpp"

#include <filesystem>

#include "base/text.hpp"

namespace gpuscope::test {
namespace {

using Files = std::map<std::string, std::string>;

FakeCard add_card(const Sandbox& sandbox, int number, const std::string& address, std::string_view driver,
                  std::string_view id, const Files& files) {
    FakeCard card{sandbox, number, address};
    card.set("uevent", formatted("DRIVER={}\nPCI_CLASS=30000\nPCI_ID={}\nPCI_SLOT_NAME={}", driver, id, address));
    card.set("vendor", formatted("0x{}", id.substr(0, 4)));
    card.set("power/control", "on");
    card.set("power/runtime_status", "active");
    card.set(formatted("drm/renderD{}/dev", 128 + number), "226:128");
    for (const auto& [name, text] : files) {
        card.set(name, text);
    }
    sandbox.write(card.render_node(), "");
    sandbox.write("/proc/meminfo", "MemTotal: 33554432 kB\nMemAvailable: 25165824 kB\n");
    sandbox.write(
        "/usr/share/libdrm/amdgpu.ids",
        "1.0.0\n15BF,\tC1,\tAMD Radeon 780M\n73BF,\tC0,\tAMD Radeon RX 6900 XT\n73BF,\tC1,\tAMD Radeon RX 6800 XT\n");
    sandbox.write("/usr/share/hwdata/pci.ids",
                  "# ids\n1002  AMD\n\te20b  Not Intel's\n8086  Intel Corporation\n"
                  "\t0001  Bridge\n\t\te20b 0001  Board\n\te20b  Battlemage G21 [Arc B580]\n");
    return card;
}

} // namespace

std::string FakeCard::folder() const {
    return formatted("/sys/class/drm/card{}", number);
}

std::string FakeCard::render_node() const {
    return formatted("/dev/dri/renderD{}", 128 + number);
}

void FakeCard::set(const std::string& name, const std::string& text) const {
    const std::string file = folder() + "/device/" + name;
    sandbox.write(file + "~", text + "\n"); // A reader must not find it half written.
    std::filesystem::rename(sandbox.path(file + "~"), sandbox.path(file));
}

void FakeCard::open(int pid, int client, const std::string& usage, int fd) const {
    sandbox.write(formatted("/proc/{}/fdinfo/{}", pid, fd),
                  formatted("pos:\t0\ndrm-pdev:\t{}\ndrm-client-id:\t{}\n{}", address, client, usage));
    sandbox.link(formatted("/proc/{}/fd/{}", pid, fd), render_node());
}

void FakeCard::add_kfd_node(int node) const {
    const std::string nodes = "/sys/class/kfd/kfd/topology/nodes/";
    sandbox.write(nodes + "0/properties", "cpu_cores_count 16\nsimd_count 0\n");
    sandbox.write(formatted("{}{}/gpu_id", nodes, node), std::to_string(1000 + node));
    sandbox.write(formatted("{}{}/properties", nodes, node),
                  formatted("simd_count 160\nlocation_id {}\ndomain 0\ndrm_render_minor {}\n",
                            256 * parse_number<int>(address.substr(5, 2), 16).value(), 128 + number));
    sandbox.write("/dev/kfd", "");
}

FakeCard add_radeon(const Sandbox& sandbox, int number, const std::string& address) {
    return add_card(sandbox, number, address, "amdgpu", "1002:73BF",
                    {{"revision", "0xc0"},
                     {"gpu_busy_percent", "0"},
                     {"mem_busy_percent", "0"},
                     {"mem_info_vram_used", "16777216"},
                     {"mem_info_vram_total", "17179869184"},
                     {"mem_info_gtt_used", "8388608"},
                     {"mem_info_gtt_total", "17179869184"},
                     {"current_link_speed", "16.0 GT/s PCIe"},
                     {"current_link_width", "16"},
                     {"pp_dpm_sclk", "0: 500Mhz *\n1: 2660Mhz "},
                     {"hwmon/hwmon3/temp1_input", "41000"},
                     {"hwmon/hwmon3/temp1_crit", "100000"},
                     {"hwmon/hwmon3/power1_average", "30000000"},
                     {"hwmon/hwmon3/power1_cap", "289000000"},
                     {"hwmon/hwmon3/pwm1", "51"},
                     {"hwmon/hwmon3/freq1_input", "500000000"},
                     {"hwmon/hwmon3/freq2_input", "1000000000"}});
}

FakeCard add_radeon_apu(const Sandbox& sandbox, int number, const std::string& address) {
    return add_card(sandbox, number, address, "amdgpu", "1002:15BF",
                    {{"revision", "0xc1"},
                     {"gpu_busy_percent", "0"},
                     {"mem_info_vram_used", "268435456"},
                     {"mem_info_vram_total", "536870912"},
                     {"mem_info_gtt_used", "268435456"},
                     {"mem_info_gtt_total", "17179869184"},
                     {"hwmon/hwmon5/in1_input", "650"},
                     {"hwmon/hwmon5/temp1_input", "38000"},
                     {"hwmon/hwmon5/power1_input", "9000000"}});
}

FakeCard add_intel(const Sandbox& sandbox, int number, const std::string& address) {
    return add_card(sandbox, number, address, "xe", "8086:E20B",
                    {{"current_link_speed", "2.5 GT/s PCIe"},
                     {"current_link_width", "1"},
                     {"tile0/gt0/gtidle/idle_residency_ms", "5000"},
                     {"tile0/gt0/freq0/act_freq", "0"},
                     {"tile0/gt0/freq0/throttle/reason_pl1", "0"},
                     {"hwmon/hwmon4/temp2_input", "46000"},
                     {"hwmon/hwmon4/energy1_input", "0"},
                     {"hwmon/hwmon4/energy2_input", "2000000"}});
}

void add_jetson(const Sandbox& sandbox) {
    for (const auto& [name, text] :
         Files{{"/proc/device-tree/model", std::string("NVIDIA Jetson AGX Orin Developer Kit\0", 37)},
               {"/proc/meminfo", "MemTotal: 33554432 kB\nMemAvailable: 25165824 kB\n"},
               {"/sys/devices/platform/gpu.0/load", "730\n"},
               {"/sys/devices/platform/gpu.0/devfreq/17000000.gpu/cur_freq", "1300500000\n"},
               {"/sys/class/thermal/thermal_zone0/type", "cpu-thermal\n"},
               {"/sys/class/thermal/thermal_zone0/temp", "60000\n"},
               {"/sys/class/thermal/thermal_zone1/type", "gpu-thermal\n"},
               {"/sys/class/thermal/thermal_zone1/temp", "47500\n"},
               {"/sys/class/hwmon/hwmon1/name", "ina3221\n"},
               {"/sys/class/hwmon/hwmon1/in1_label", "VDD_CPU_CV\n"},
               {"/sys/class/hwmon/hwmon1/in2_label", "VDD_GPU_SOC\n"},
               {"/sys/class/hwmon/hwmon1/in2_input", "20000\n"},
               {"/sys/class/hwmon/hwmon1/curr2_input", "600\n"}}) {
        sandbox.write(name, text);
    }
}

std::string metrics_table(int format, int content, std::size_t size, const std::map<std::size_t, unsigned>& words) {
    std::string bytes(size, '\xff');
    std::map<std::size_t, unsigned> all = words;
    all[0] = static_cast<unsigned>(size);
    all[2] = static_cast<unsigned>(format + (256 * content));
    for (const auto& [offset, word] : all) {
        bytes.at(offset) = static_cast<char>(word % 256);
        bytes.at(offset + 1) = static_cast<char>(word / 256);
    }
    return bytes;
}

} // namespace gpuscope::test
