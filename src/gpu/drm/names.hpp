#pragma once

#include <string>

#include "host/cards.hpp"

namespace gpuscope::drm {

/// Such as "AMD Radeon RX 6900 XT". The kernel knows the names of only a few cards, so they come from the system's
/// lists of PCI ids. Without those it is "AMD GPU 1002:73bf".
std::string card_name(const HostRoot& root, const DrmCard& card);

} // namespace gpuscope::drm
