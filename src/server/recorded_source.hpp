#pragma once

#include "server/file_subscribers.hpp"

namespace gpuscope::server {

/// With this many, no request waits for another's reader. With the fewest, downloads still cannot take all.
inline constexpr std::size_t enough_readers = 9;
inline constexpr std::size_t fewest_readers = 3;

/// A recording, finished or growing. A reader serves one thread at a time, so `readers` are all of the same one.
std::unique_ptr<Source> recorded_source(std::string name, std::vector<std::unique_ptr<Recording>> readers,
                                        FileSubscribers& subscribers);

} // namespace gpuscope::server
