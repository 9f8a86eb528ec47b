#pragma once

namespace gpuscope::cli {

/// The main function of the helper process that answers a tui::LinesQuestion.
[[noreturn]] void lines_main();

} // namespace gpuscope::cli
