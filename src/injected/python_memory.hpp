#pragma once

namespace gpuscope::injected {

/// If the process runs Python, has it run python/gpuscope/_memory.py on a thread of its own. That happens when its main
/// thread next runs Python code. The caller need not hold the GIL, and does not wait for it.
void report_python_memory();

} // namespace gpuscope::injected
