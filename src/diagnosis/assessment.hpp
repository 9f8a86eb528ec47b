#pragma once

// A ledger's verdict, with the facts that bear it out.

#include "diagnosis/ledger/account.hpp"

namespace gpuscope {

/// What limits the job, or without one the GPUs that were in use.
Assessment assess(const Setting& setting, const Period& period, const Account& account);
/// What limits one GPU.
Assessment assess(const Setting& setting, const Period& period, const Account& account, std::size_t card);

} // namespace gpuscope
