#pragma once

#include <string>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::test {

using Json = nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct FakeProcess {
    int pid = 100;
    std::string name = "python";
    std::string command = std::string("python\0train.py\0", 16);
    int parent = 1;
    unsigned uid = 0;
    long cpu_ticks = 0;
    long start_ticks = 500;
    std::string cgroup = "0::/user.slice\n";
    bool holds_gpu = true;
};

/// A temporary folder that stands for a machine's root, with a scenario for the fake driver.
class Sandbox {
public:
    Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    [[nodiscard]] HostRoot root() const { return {folder_}; }
    [[nodiscard]] std::string path(const std::string& name) const { return folder_ + name; }

    /// In place, as the kernel's files change under an open descriptor.
    void write(const std::string& name, const std::string& text) const;
    void link(const std::string& name, const std::string& target) const;
    void remove(const std::string& name) const;

    void add_process(const FakeProcess& process) const;
    void add_pci_gpu(const std::string& address, const std::string& driver,
                     const std::string& runtime_status = "active") const;
    void enter_container() const;

    /// Replaces the scenario in one step.
    void play(const Json& scenario) const;
    /// How often the fake driver was called so, such as "nvmlDeviceGetFanSpeed 0".
    [[nodiscard]] long calls(const std::string& call) const;

private:
    std::string folder_;
};

/// Waits for a condition that another thread or process will bring about. The limit only ends a failing test.
bool eventually(const std::function<bool()>& condition, Duration limit = 30s);

/// Names that have broken other monitors.
std::vector<std::string> hostile_names();

/// Selects a locale's character set for as long as it lives.
class Locale {
public:
    explicit Locale(const char* name);
    Locale(const Locale&) = delete;
    Locale& operator=(const Locale&) = delete;
    ~Locale();
};

} // namespace gpuscope::test
