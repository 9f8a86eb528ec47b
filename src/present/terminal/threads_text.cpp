#include "present/terminal/threads_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "present/wording/phrases.hpp"
#include "present/wording/thread_words.hpp"

namespace gpuscope {

void write_thread_uses(TextLines& out, std::span<const ThreadUse> threads) {
    constexpr std::size_t most_rows = 12;
    if (threads.empty()) {
        return;
    }
    out.heading("Threads, as the kernel shows them");
    TextTable table({{"PID", Align::right},
                     {"RANK", Align::right},
                     {"THREAD", Align::right},
                     {"NAME"},
                     {"CPU", Align::right},
                     {"MOSTLY"},
                     {"WAITS FOR"}});
    for (const ThreadUse& thread : threads.first(std::min(threads.size(), most_rows))) {
        const std::string_view meaning = wording::waits_for(thread);
        table.add({{std::to_string(thread.pid)},
                   {thread.rank ? std::to_string(*thread.rank) : ""},
                   {thread.tid == thread.pid ? "main" : std::to_string(thread.tid)},
                   {thread.name},
                   {phrase::percent(thread.cpu_percent / 100)},
                   {formatted("{} ({})", wording::state_word(thread), phrase::percent(thread.state_share))},
                   {meaning.empty() ? thread.waits_in : formatted("{}, in {}", meaning, thread.waits_in)}});
    }
    table.write_to(out);
    if (threads.size() > most_rows) {
        out.paragraph({formatted("{} more are less busy.", threads.size() - most_rows), Tone::muted});
    }
    const auto is_hidden = [](const ThreadUse& thread) { return thread.state != 'R' && thread.waits_in.empty(); };
    if (std::ranges::any_of(threads, is_hidden)) {
        out.paragraph({"The kernel tells what a thread waits for only to its owner and to root.", Tone::muted});
    }
}

} // namespace gpuscope
