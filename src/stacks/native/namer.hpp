#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "model/frame.hpp"
#include "stacks/native/address.hpp"

namespace gpuscope::stacks::native {

class ObjectFile;

/// Turns addresses into frames. It reads files, so it can take long. Only one thread may use it at a time.
class Namer {
public:
    /// Opens the file now, in case it is gone by the time that it is needed.
    ObjectFile& open(const ObjectId& id);
    /// The outermost comes first. `kernel` is the signature of the kernel that the stack launched, if that is known.
    std::vector<Frame> frames_of(std::span<const Address> stack, std::string_view kernel = {});

private:
    struct Opened {
        std::shared_ptr<ObjectFile> file;
        std::uint64_t last_use = 0;
    };

    /// By name, size and time. Processes reach the same file by different paths.
    std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Opened> files_;
    std::uint64_t uses_ = 0;
};

} // namespace gpuscope::stacks::native
