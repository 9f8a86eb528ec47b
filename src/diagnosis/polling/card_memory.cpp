// The half of card.hpp that follows a GPU's memory.

#include <algorithm>
#include <cmath>

#include "diagnosis/polling/card.hpp"
#include "diagnosis/thresholds.hpp"
#include "health/idle.hpp"

namespace gpuscope::evidence {
namespace {

constexpr std::size_t most_holders = 12;
constexpr std::size_t most_remembered = 32;
/// Of the card, taken at one go. RMM's pool takes a half, JAX's three quarters and TensorFlow's nearly all.
constexpr double least_pool = 0.45;
/// Of the card: what libraries allocate beside a pool. A pool leaves half of this free at least.
constexpr double beside_pool = 0.02;
/// Readings that are further apart cannot show that memory was taken at one go.
constexpr double longest_jump_seconds = 10;
/// Of the card: what a driver keeps for itself, where it counts that as used.
constexpr double most_reserved = 0.015;

/// A log may have only two of used, free and total memory. The third follows from them.
Reading rest_of_memory(const GpuReadings& readings, GpuMetric wanted, GpuMetric other) {
    const Reading total = readings["memory_total_bytes"];
    if (readings[wanted].known() || !total.known() || !readings[other].known()) {
        return readings[wanted];
    }
    return std::max(0.0, total.value() - readings[other].value() - readings["memory_reserved_bytes"].value_or(0));
}

Reading free_bytes(const GpuReadings& readings) {
    return rest_of_memory(readings, "memory_free_bytes", "memory_used_bytes");
}

Reading used_bytes(const GpuReadings& readings) {
    return rest_of_memory(readings, "memory_used_bytes", "memory_free_bytes");
}

Reading total_bytes(const GpuReadings& readings) {
    const Reading used = readings["memory_used_bytes"];
    const Reading free = readings["memory_free_bytes"];
    if (readings["memory_total_bytes"].known() || !used.known() || !free.known()) {
        return readings["memory_total_bytes"];
    }
    return used.value() + free.value() + readings["memory_reserved_bytes"].value_or(0);
}

/// Whether the split still tells the truth about the sample.
bool describes(const MemorySplit& split, const GpuSample& gpu) {
    return split.used_bytes == used_bytes(gpu.readings) &&
           split.unattributed_bytes == gpu.readings["memory_unattributed_bytes"] &&
           split.holders.size() == std::min(gpu.processes.size(), most_holders) &&
           std::ranges::all_of(split.holders, [&](const MemorySplit::Holder& holder) {
               return std::ranges::any_of(gpu.processes, [&](const Process& process) {
                   return process.pid == holder.pid && process.identity == holder.identity &&
                          process.readings["managed_mapped_bytes"] == holder.managed_mapped_bytes &&
                          process.readings["tensor_bytes"] == holder.tensor_bytes &&
                          process.readings["cache_bytes"] == holder.cache_bytes;
               });
           });
}

std::shared_ptr<const MemorySplit> split_of(const GpuSample& gpu, Instant time) {
    const GpuReadings& readings = gpu.readings;
    MemorySplit split{.time = time,
                      .total_bytes = total_bytes(readings),
                      .used_bytes = used_bytes(readings),
                      .reserved_bytes = readings["memory_reserved_bytes"],
                      .unattributed_bytes = readings["memory_unattributed_bytes"],
                      .free_bytes = free_bytes(readings)};
    split.holders.reserve(gpu.processes.size());
    for (const Process& process : gpu.processes) {
        split.holders.push_back({process.pid, process.identity, process.owner, process.readings["memory_bytes"],
                                 process.readings["managed_mapped_bytes"], process.readings["tensor_bytes"],
                                 process.readings["cache_bytes"], process.readings["peak_tensor_bytes"]});
    }
    std::ranges::stable_sort(split.holders, std::greater(),
                             [](const MemorySplit::Holder& holder) { return holder.bytes.value_or(0); });
    split.holders.resize(std::min(split.holders.size(), most_holders));
    return std::make_shared<const MemorySplit>(std::move(split));
}

/// Device and process memory are two calls, and for a moment their parts may not add up.
bool adds_up(const GpuSample& gpu) {
    const Reading listed = process_memory_bytes(gpu);
    const Reading unattributed = gpu.readings["memory_unattributed_bytes"];
    return !listed.known() || !unattributed.known() ||
           std::abs(used_bytes(gpu.readings).value() - listed.value() - unattributed.value()) < context_bytes;
}

/// The GPU as a process in that MIG slice sees it.
GpuSample memory_of_slice(const GpuSample& gpu, const Slice& slice) {
    GpuSample part;
    part.readings["memory_used_bytes"] = slice.memory_used_bytes;
    part.readings["memory_total_bytes"] = slice.memory_total_bytes;
    std::ranges::copy_if(gpu.processes, std::back_inserter(part.processes),
                         [&](const Process& process) { return process.slice == slice.index; });
    return part;
}

template <class Item> void remember(std::vector<Item>& items, Item item) {
    if (items.size() == most_remembered) {
        items.erase(items.begin());
    }
    items.push_back(std::move(item));
}

} // namespace

double Card::pool_bytes() const {
    const bool pooling =
        frameworks.has(Framework::jax) || frameworks.has(Framework::tensorflow) || frameworks.has(Framework::rapids);
    const bool on_demand =
        frameworks.has(Framework::pytorch) || frameworks.has(Framework::cupy) || frameworks.has(Framework::matlab);
    if (pooling) {
        const bool found_full = held_at_first_bytes >= least_pool * total_bytes.value_or(most_bytes);
        return std::max(early_jump_bytes, found_full ? held_at_first_bytes : 0);
    }
    // A pool leaves room for the libraries that allocate beside it.
    const bool leaves_room = used_after_jump_bytes + reserved_bytes < (1 - (beside_pool / 2)) * total_bytes.value_or(0);
    return on_demand || !leaves_room || early_jump_seconds > longest_jump_seconds ? 0 : early_jump_bytes;
}

bool Card::is_only_pool(double used_bytes) const {
    return pool_bytes() > 0 && used_bytes <= used_after_jump_bytes + (beside_pool * total_bytes.value_or(0));
}

void CardWatcher::follow_pool(double held, double used, double seconds, Card& card) {
    if (!held_[0].known() && !from_the_start_) {
        card.held_at_first_bytes = held;
        card.used_after_jump_bytes = used;
        held_.fill(held);
    }
    if (held < notable_unattributed_bytes) {
        worked_seconds_ = 0;
    } else if (!has_job_ && held_[0].value_or(0) < notable_unattributed_bytes) {
        card.early_jump_bytes = card.held_at_first_bytes = 0;
    }
    // A large allocation can be caught half done.
    const double jump = held - std::min(held_[0].value_or(0), held_[1].value_or(0));
    if (jump >= least_pool * card.total_bytes.value_or(most_bytes) && worked_seconds_ < threshold::lasting_seconds &&
        jump > card.early_jump_bytes) {
        card.early_jump_bytes = jump;
        card.early_jump_seconds = seconds;
        card.used_after_jump_bytes = std::max(used, held);
    }
}

void CardWatcher::follow(Level level, double bytes, Instant time, Counts& counts) {
    const Reading before = std::exchange(levels_.at(static_cast<std::size_t>(level)), bytes);
    counts[level] = bytes > before.value_or(bytes) + mebibyte ? Counts::Course{bytes, 1, time} : Counts::Course{bytes};
    counts[level].falls = bytes < before.value_or(bytes) - mebibyte ? 1 : 0;
}

void CardWatcher::read_host_memory(const Sample& sample, Counts& counts) {
    const JobReadings& job = sample.job.readings;
    const Reading held = job["host_memory_bytes"];
    if (!held.known()) {
        return;
    }
    // Early recordings do not have the heap.
    follow(Level::host, job["heap_bytes"].value_or(held.value()), sample.time, counts);
    if (sample.job.memory_by_host.size() <= 1) {
        const double free =
            sample.host["memory_total_bytes"].value_or(Counts::none) - sample.host["memory_used_bytes"].value_or(0);
        counts.least_host_free_bytes =
            std::max(std::min(free, job["memory_limit_bytes"].value_or(Counts::none) - held.value()), 0.0);
    }
}

void CardWatcher::follow_idlers(const GpuSample& gpu, const Sample& sample, double seconds, Card& card) {
    const auto see = [&](const Process& process) {
        Card::IdleSpell& spell = spells_.try_emplace(process.key(), Card::IdleSpell{.from = sample.time}).first->second;
        const double cpu_percent = process.in_job() ? sample.job.readings["cpu_percent"].value_or(0)
                                                    : process.readings["cpu_percent"].value_or(0) +
                                                          process.readings["children_cpu_percent"].value_or(0);
        spell.busy_seconds =
            std::max(spell.busy_seconds + (((cpu_percent * percent) - health::idle_cores) * seconds), 0.0);
        spell.to = sample.time;
        if (!health::only_holds_memory(process, gpu) || spell.busy_seconds > threshold::least_seconds) {
            spell = {.from = sample.time, .to = sample.time, .has_worked = true};
            return;
        }
        spell.process = process;
        spell.seconds += seconds;
        if (spell.seconds >= health::long_idle_seconds ||
            (!spell.has_worked && spell.seconds >= threshold::lasting_seconds && health::has_mostly_slept(process))) {
            std::erase_if(card.idle_spells, [&](const Card::IdleSpell& each) {
                return each.from == spell.from && each.process.key() == process.key();
            });
            remember(card.idle_spells, spell);
        }
    };
    std::ranges::for_each(gpu.processes, see);
    if (gpu.processes.empty()) {
        Process unlisted;
        unlisted.readings["memory_bytes"] = used_bytes(gpu.readings);
        see(unlisted);
    }
    std::erase_if(spells_, [&](const auto& entry) { return entry.second.to != sample.time; });
}

// A job can fill only its own slice, however much the card has free. Of several, the fullest counts.
void CardWatcher::read_slice_memory(const GpuSample& gpu, Instant time, double seconds, Card& card, Counts& counts) {
    const auto fill = [](const Slice& slice) {
        return percent_of(slice.memory_used_bytes, slice.memory_total_bytes).value_or(0);
    };
    const Slice* fullest = nullptr;
    for (const Slice& slice : gpu.slices) {
        const bool ours = gpu.slices.size() == 1 || std::ranges::any_of(gpu.processes, [&](const Process& process) {
                              return process.slice == slice.index && is_ours(process);
                          });
        if (ours && (fullest == nullptr || fill(slice) > fill(*fullest))) {
            fullest = &slice;
        }
    }
    if (fullest != nullptr) {
        card.memory_is_of_slice = true;
        read_memory(memory_of_slice(gpu, *fullest), time, seconds, card, counts);
    }
}

void CardWatcher::read_memory(const GpuSample& gpu, Instant time, double seconds, Card& card, Counts& counts) {
    const GpuReadings& readings = gpu.readings;
    if (!used_bytes(readings).known()) {
        counts.least_free_bytes = free_bytes(readings).value_or(Counts::none);
        return;
    }
    card.total_bytes = total_bytes(readings);
    const double used = used_bytes(readings).value();
    // Managed memory is in no process's figure, so the job holds all that strangers do not.
    double held = used;
    Reading tensors;
    double cache = 0;
    double peak = 0;
    for (const Process& process : gpu.processes) {
        held -= is_strange(process) ? process.readings["memory_bytes"].value_or(0) : 0;
        add_known(tensors, process.readings["tensor_bytes"]);
        cache += process.readings["cache_bytes"].value_or(0);
        peak += process.readings["peak_tensor_bytes"].value_or(0);
    }
    held = std::max(held, 0.0);
    follow_pool(held, used, seconds, card);
    const double total = card.total_bytes.value_or(most_bytes);
    if (const double before = held_[0].value_or(0); before >= (1 - (2 * threshold::little_headroom)) * total &&
                                                    before - held >= threshold::little_headroom * total &&
                                                    held >= much_memory * total) {
        remember(card.flushes, {time, held});
    }
    held_ = {held, held_[0]};
    follow(Level::held, held, time, counts);
    if (tensors.known()) {
        const double peak_before = levels_[static_cast<std::size_t>(Level::peak)].value_or(0);
        follow(Level::framework, tensors.value() + cache, time, counts);
        follow(Level::tensors, tensors.value(), time, counts);
        follow(Level::peak, std::max({peak_before, peak, tensors.value()}), time, counts);
    }
    counts.used_bytes = used;
    counts.peak_used_bytes = std::max(used, gpu.memory_spike ? gpu.memory_spike->reading.value_or(0) : 0);
    if (const Reading free = free_bytes(readings); free.known()) {
        card.reserved_bytes = card.total_bytes.value_or(0) - used - free.value();
        counts.least_free_bytes = std::max(0.0, free.value() - (counts.peak_used_bytes - used));
    }
    if (!adds_up(gpu)) {
        return;
    }
    if (!split_ || !describes(*split_, gpu)) {
        split_ = split_of(gpu, time);
    }
    counts.fullest = split_;
    // An ending process has freed more than its framework has told.
    counts.last = tensors.known() && tensors.value() + cache <= held ? split_ : nullptr;
    const double reserve = readings["memory_reserved_bytes"].known() ? 0 : most_reserved * card.total_bytes.value_or(0);
    if (readings["memory_unattributed_bytes"].value_or(0) >= context_bytes + further_bookkeeping_bytes(gpu) + reserve) {
        counts.unattributed_seconds = seconds;
        counts.widest_gap = split_;
    }
}

} // namespace gpuscope::evidence
