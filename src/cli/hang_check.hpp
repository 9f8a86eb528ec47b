#pragma once

namespace gpuscope::cli {

/// The main function of the helper process of record::HangWatch.
[[noreturn]] void hang_check_main();

} // namespace gpuscope::cli
