#pragma once

// How numbers, lists, GPUs and processes are written in a sentence.

#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/process.hpp"

namespace gpuscope::phrase {

/// "37%", of a share from 0 to 1.
std::string percent(double share);
/// "41.2 s", "2 min 19 s".
std::string seconds(double seconds);
/// "5.2 GiB/s".
std::string rate(double bytes_per_second);
/// "1 core", "2.5 cores".
std::string cores(double count);
/// "a", "a and b", "a, b and c". Beyond `most` items it ends with "and 5 more".
std::string listed(std::vector<std::string> items, std::size_t most = 8);
/// "GPU 0", "GPUs 0 and 3".
std::string gpus(const std::vector<Device>& devices);
/// "PID 12", or in a job of several tasks "PID 12 on node2, rank 5".
std::string process_id(int pid, const std::string& host, std::optional<int> rank);
/// "12", or in a job on several hosts "node2:12".
std::string bare_pid(int pid, const ProcessIdentity* identity);
/// "python (PID 12)".
std::string process(int pid, const ProcessIdentity* identity);
/// With a capital first. Only for text that begins with our own words.
std::string capitalised(std::string text);
/// Those that are not empty, with spaces between them.
std::string sentences(std::vector<std::string> parts);
/// The same, with " · " between them.
std::string dotted(std::vector<std::string> parts);

} // namespace gpuscope::phrase
