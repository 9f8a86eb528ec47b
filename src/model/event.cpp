#include "model/event.hpp"

#include <array>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope {
namespace {

constexpr auto xids = std::to_array<std::pair<std::uint64_t, std::string_view>>({
    {8, "the GPU stopped working on a task, often at a display's time limit for kernels"},
    {11, "a program sent the GPU an invalid command, usually because of a bug in it"},
    {13, "a kernel faulted, usually a bug in the program; try compute-sanitizer"},
    {25, "a program sent the GPU an illegal command, usually because of a bug in it"},
    {31, "memory page fault: a kernel used a bad address, usually a bug in the program; try compute-sanitizer"},
    {32, "a program's commands reached the GPU corrupted, usually because of a bug in it"},
    {38, "driver firmware error; it needs no action"},
    {43, "a program's work was stopped after its own fault; the GPU is not faulty"},
    {45, "the driver cleaned up after a killed program or an earlier error"},
    {48, "uncorrectable (double-bit) memory error; the GPU needs a reset"},
    {61, "the GPU's internal micro-controller raised a warning"},
    {62, "the GPU's internal micro-controller halted; the GPU needs a reset"},
    {63, "a bad part of the memory will be replaced at the next reset"},
    {64, "a bad part of the memory could not be replaced; have the card checked"},
    {68, "video decoder error"},
    {69, "a program misused the graphics engine"},
    {74, "NVLink error; have the link checked"},
    {79, "the GPU fell off the bus; check its power and cooling, and restart the machine"},
    {92, "many memory errors, which were all corrected"},
    {93, "the card's own log memory is wearing out; programs are not affected"},
    {94, "uncorrectable memory error, contained in one program; restart that program"},
    {95, "uncorrectable memory error, not contained; the GPU needs a reset"},
    {106, "a test message from the machine's management controller"},
    {107, "a test message from the machine's management controller"},
    {109, "a context switch timed out"},
    {119, "the GPU's system processor (GSP) timed out; the GPU needs a reset"},
    {120, "error in the GPU's system processor (GSP); the GPU needs a reset"},
    {121, "corrected errors on the link to the Grace CPU; programs are not affected"},
    {137, "a remote GPU refused an access over NVLink; the link is not faulty"},
    {140, "unrecovered memory error; the GPU needs a reset"},
    {154, "the driver asks for a recovery action; the kernel log says which"},
    {999, "the driver does not know this error; the kernel log has its number"},
});

} // namespace

std::string_view event_id(EventKind kind) {
    constexpr auto ids = std::to_array<std::string_view>({"xid", "lost", "stale", "recovered"});
    return ids.at(static_cast<std::size_t>(kind));
}

std::string event_text(const Event& event) {
    switch (event.kind) {
    case EventKind::lost:
        return "lost: the driver can no longer read it";
    case EventKind::stale:
        return "stale: a driver call has not returned";
    case EventKind::recovered:
        return "answers again";
    case EventKind::xid:
        break;
    }
    const std::string_view meaning = look_up(xids, event.xid).value_or("look it up in NVIDIA's Xid catalogue");
    return formatted("Xid {}: {}", event.xid, meaning);
}

} // namespace gpuscope
