#include "sampler/cuda_probe.hpp"

#include "gpu/cuda/helper_main.hpp"
#include "platform/wire.hpp"

namespace gpuscope {

void CudaProbe::start(Instant time, Duration timeout) {
    constexpr Duration retry_period = 30s;
    if (helper_ || (inventory_ && (!inventory_->not_ready || time < deadline_ + retry_period))) {
        return;
    }
    if (auto helper = Helper::start(cuda::helper_role)) {
        helper_ = std::move(*helper);
        deadline_ = time + timeout;
    } else {
        inventory_ = std::make_shared<const CudaInventory>(CudaInventory{.failure = helper.error()});
    }
}

void CudaProbe::watch(PollSet& poll) const {
    if (helper_) {
        poll.watch(helper_->channel().fd());
        poll.wake_by(deadline_);
    }
}

bool CudaProbe::advance(const PollSet& poll, Instant time) {
    if (!helper_ || (!poll.ready(helper_->channel().fd()) && time < deadline_)) {
        return false;
    }
    CudaInventory inventory{
        .failure = Failure{"The CUDA driver did not answer in time.",
                           "If it is only slow, raise --timeout. Otherwise look for Xid lines in `dmesg`."}};
    if (poll.ready(helper_->channel().fd())) {
        inventory = decode<CudaInventory>(helper_->channel().receive().value_or(""))
                        .value_or(CudaInventory{.failure = Failure{"The CUDA driver crashed while starting.",
                                                                   "Reinstall the NVIDIA driver."}});
    }
    inventory_ = std::make_shared<const CudaInventory>(std::move(inventory));
    helper_.reset();
    return true;
}

} // namespace gpuscope
