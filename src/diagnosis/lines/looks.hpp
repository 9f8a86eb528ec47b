#pragma once

#include <map>

#include "diagnosis/lines/roles.hpp"

namespace gpuscope::lines {

/// All samples that found a thread in the same place and state.
struct Look {
    StackId stack = 0;
    ThreadState state = ThreadState::unknown;
    Role role = Role::host;
    std::string import; ///< the package that it imports, if any
    /// Places in `hand_overs`, as bits: those whose result it waits for, and those that it is doing a task of.
    unsigned awaits = 0;
    unsigned serves = 0;
    std::size_t path = 0;    ///< It is the same for all stacks that pass through the same lines of the user's own.
    bool has_peers = false;  ///< It is in code that works together with other ranks.
    bool loads_data = false; ///< It is in the loop of a DataLoader's worker.
    bool is_worker = false;  ///< Its process or thread was started to take tasks.
    bool works = false;      ///< It does something that another thread could be waiting for.
};

/// PyTorch's backward pass runs in a thread of its own. Under gloo, the ranks wait for each other at its end.
inline bool is_in_backward(const Look& look) {
    return look.role == Role::launch && look.state == ThreadState::lock;
}

/// A way in which a thread waits for the work of others, by the packages that their stacks pass through.
struct HandOver {
    std::string_view waiter;
    std::string_view worker; ///< empty if the work is not followed
};

inline constexpr auto hand_overs = std::to_array<HandOver>({
    {"torch.utils.data.dataloader", "torch.utils.data._utils.worker torch.utils.data._utils.pin_memory"},
    {"concurrent.futures asyncio", "concurrent.futures.thread concurrent.futures.process"},
    {"multiprocessing.pool", "multiprocessing.pool"},
    {"joblib", "joblib"},
    {"subprocess", ""},
});

/// Works out what each kind of sample means, once.
class Looks {
public:
    explicit Looks(const StackTable& table) : table_(table) {}

    /// The result lasts as long as this does.
    const Look& of(const StackSample& sample);

private:
    const StackTable& table_;
    std::map<std::tuple<StackId, ThreadState, bool>, Look> known_;
};

/// A forked worker's stack begins with its parent's at the time of the fork. This gives the rest.
Frames after_fork(Frames frames);

} // namespace gpuscope::lines
