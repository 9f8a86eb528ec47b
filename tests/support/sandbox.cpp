#include "support/sandbox.hpp"

#include <clocale>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope::test {

namespace fs = std::filesystem;

Sandbox::Sandbox() : folder_(fs::temp_directory_path() / "gpuscope-test-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) {
        throw std::runtime_error("no temporary folder");
    }
}

Sandbox::~Sandbox() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

void Sandbox::write(const std::string& name, const std::string& text) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name)) << text;
}

void Sandbox::link(const std::string& name, const std::string& target) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    fs::remove(path(name));
    fs::create_symlink(target, path(name));
}

void Sandbox::remove(const std::string& name) const {
    fs::remove_all(path(name));
}

void Sandbox::add_process(const FakeProcess& process) const {
    const std::string folder = formatted("/proc/{}/", process.pid);
    write(folder + "stat", formatted("{} ({}) S {} 1 1 0 -1 0 0 0 0 0 {} 0 0 0 20 0 1 0 {} 1000 256 0\n", process.pid,
                                     process.name, process.parent, process.cpu_ticks, process.start_ticks));
    write(folder + "status", formatted("Name:\tx\nUid:\t{0}\t{0}\t{0}\t{0}\n", process.uid));
    write(folder + "comm", process.name + "\n");
    write(folder + "cmdline", process.command);
    write(folder + "cgroup", process.cgroup);
    link(folder + "fd/3", process.holds_gpu ? "/dev/nvidia0" : "/dev/null");
}

void Sandbox::add_pci_gpu(const std::string& address, const std::string& driver,
                          const std::string& runtime_status) const {
    const std::string folder = "/sys/bus/pci/devices/" + address;
    write(folder + "/vendor", "0x10de\n");
    write(folder + "/class", "0x030200\n");
    write(folder + "/power/control", "auto\n");
    write(folder + "/power/runtime_status", runtime_status + "\n");
    link(folder + "/driver", "../../drivers/" + driver);
    link("/sys/bus/pci/drivers/" + driver + "/" + address, path(folder));
}

void Sandbox::enter_container() const {
    write("/.dockerenv", "");
    write("/dev/nvidiactl", "");
    link("/proc/self/ns/pid", "pid:[4026532999]");
}

void Sandbox::play(const Json& scenario) const {
    write("/scenario.new", scenario.dump());
    fs::rename(path("/scenario.new"), path("/scenario.json"));
}

long Sandbox::calls(const std::string& call) const {
    const std::string log = read_file(path("/calls"), SIZE_MAX).value_or("");
    return std::ranges::count(split(log, '\n'), call);
}

bool eventually(const std::function<bool()>& condition, Duration limit) {
    for (const Instant end = now() + limit; now() < end; std::this_thread::sleep_for(20ms)) {
        if (condition()) {
            return true;
        }
    }
    return false;
}

std::vector<std::string> hostile_names() {
    return {"bad\xff\xfe\xc3",
            "\x1b[2J\x1b]0;owned\a",
            "\302\23331m",
            "two\nlines\r\t",
            "訓練ジョブ",
            "</script>",
            "=1+1",
            "a) b",
            "{} %s %n",
            "e\xcc\x81\xe2\x80\x8b",
            std::string(640'000, 'x')};
}

Locale::Locale(const char* name) {
    if (std::setlocale(LC_CTYPE, name) == nullptr) {
        throw std::runtime_error(std::string("this machine lacks the locale ") + name);
    }
}

Locale::~Locale() {
    std::setlocale(LC_CTYPE, "C");
}

} // namespace gpuscope::test
