#pragma once

// How evidence is put in words.

#include <string>
#include <vector>

#include "diagnosis/setting.hpp"

namespace gpuscope::phrase {

/// "37%", of a share from 0 to 1.
std::string percent(double share);
/// "41.2 s", "2 min 19 s".
std::string seconds(double seconds);
/// "5.2 GiB/s".
std::string rate(double bytes_per_second);
/// "1 core", "2.5 cores".
std::string cores(double count);
/// "a", "a and b", "a, b and c".
std::string listed(std::vector<std::string> items);
/// "GPU 0", "GPUs 0 and 3".
std::string gpus(const Setting& setting, const std::vector<std::size_t>& cards);
/// "PID 12", or in a job of several tasks "PID 12 on node2, rank 5".
std::string process_id(int pid, const std::string& host, std::optional<int> rank);
/// "12", or in a job on several hosts "node2:12".
std::string bare_pid(int pid, const ProcessIdentity* identity);
/// "python (PID 12)".
std::string process(int pid, const ProcessIdentity* identity);
/// "thread 14 (worker) of python (PID 12)".
std::string thread(const evidence::Actor& actor);
/// "4 min 7 s after the start", or live "4 min 7 s ago".
std::string moment(const Setting& setting, Instant time);
/// With a capital first. Only for text that begins with our own words.
std::string capitalised(std::string text);
/// Those that are not empty, with spaces between them.
std::string sentences(std::vector<std::string> parts);

/// Who used the CPU, busiest first and with namesakes summed: "2 threads named loader (PIDs 7 and 8) at 99% each".
std::string cpu_users(const std::vector<evidence::Actor>& actors, double over_seconds);

} // namespace gpuscope::phrase
