#pragma once

#include "diagnosis/ledger/evidence.hpp"

namespace gpuscope::evidence {

/// Shares out the time of about a second of signals. Over longer, different causes would blur into one mean.
/// `may_be_vacant`: no job is followed, so time without a program is nobody's.
void apportion(Load& load, bool may_be_vacant);

/// How sure it is that the time put down to staging was that: a job that computes beside pinned copies looks much
/// the same.
Confidence staging_confidence(const Load& load);

/// All the cores that the job may use are in use, or its quota stops it.
bool is_pinched(const Load& load);

} // namespace gpuscope::evidence
