#pragma once

#include <memory>
#include <optional>

#include "gpu/drm/usage.hpp"
#include "gpu/sysfs_reader.hpp"

namespace gpuscope::drm {

/// A card, and what its reader shares with the others.
struct Card : DrmCard {
    HostRoot root;
    Device identity;
    bool shares_host_memory = false;
    std::vector<std::string> foreign_nodes; ///< those of the machine's other cards
    std::shared_ptr<Clients> clients;

    /// Whether its render node is open to this user, as far as that can be known.
    [[nodiscard]] bool is_usable() const;
};

/// One vendor's cards, with the integrated ones last.
std::vector<Card> find_cards(Vendor vendor, bool (*is_integrated)(const DrmCard&));
/// Whether the machine has a card of that vendor's.
bool has_card(const HostRoot& root, Vendor vendor);

/// Reads what AMD's and Intel's cards have in common: sleep, the PCIe link and the processes.
class CardReader : public gpu::SysfsReader {
public:
    [[nodiscard]] Properties properties(std::span<const DeviceReader* const> peers) const final;

protected:
    explicit CardReader(Card card);

    [[nodiscard]] const Card& card() const { return card_; }
    /// False while reading its sensors would wake it, or keep it from falling asleep.
    [[nodiscard]] bool may_read_sensors() const { return !rests_until_ && !card_.is_asleep(); }

    /// It must not wake the card.
    virtual void read_memory(GpuReadings& readings) const = 0;
    virtual void read_sensors(GpuReadings& readings, const gpu::ReadPlan& plan, Instant time) = 0;
    /// Adds those that fdinfo does not show.
    virtual void add_processes(std::vector<Process>& /*processes*/) const {}
    /// A sign of work that can be read without keeping the card awake.
    [[nodiscard]] virtual bool shows_work() const { return false; }
    virtual void describe(Properties& properties) const = 0;

private:
    void read_into(gpu::ReadResult& result, const gpu::ReadPlan& plan) final;
    void read_processes(gpu::ReadResult& result);
    [[nodiscard]] std::optional<Duration> time_to_fall_asleep() const;
    [[nodiscard]] Reading link(std::string_view file) const;

    Card card_;
    Usage usage_;
    gpu::ReadResult last_;
    std::optional<Instant> rests_until_; ///< Until then its last readings are repeated.
    bool was_explained_ = true;          ///< by the known processes: the work and memory that the card showed
    bool is_newly_unexplained_ = false;
};

/// The PCIe generation that has this many gigatransfers a second.
Reading pcie_generation(Reading gigatransfers);

} // namespace gpuscope::drm
