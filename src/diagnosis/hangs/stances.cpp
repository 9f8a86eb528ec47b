#include "diagnosis/hangs/stances.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "diagnosis/lines/naming.hpp"
#include "model/outline.hpp"

namespace gpuscope::hangs {
namespace {

using lines::Frames;
using lines::Role;

/// In lower case and without underscores, so that they fit PyTorch, MPI, JAX and the user's own.
constexpr std::string_view collective_names =
    "allreduce allreducemean allgather allgatherv allgatherobject allgatherintotensor reducescatter "
    "reducescattertensor alltoall alltoallv alltoallsingle barrier monitoredbarrier broadcast bcast "
    "broadcastobjectlist gatherobject sendrecv waitall waitforeveryone processallgather syncglobaldevices "
    "initprocessgroup newgroup rendezvous";
constexpr std::string_view gpu_wait_names = "item synchronize block_until_ready";
/// A thread in these wakes now and then to look, and goes back to sleep.
constexpr std::string_view waiting_modules =
    "threading queue selectors subprocess filelock fasteners portalocker asyncio concurrent.futures._base "
    "multiprocessing.connection multiprocessing.queues multiprocessing.synchronize multiprocessing.popen_fork "
    "multiprocessing.pool torch.utils.data.dataloader torch.utils.file_baton";
constexpr std::string_view housekeeping_modules =
    "torch.distributed.elastic torch.distributed.run deepspeed.launcher wandb tensorboard mlflow tqdm._monitor "
    "sentry_sdk psutil pynvml";
constexpr std::string_view housekeeping_words = "heartbeat beat keepalive logger log monitor watchdog ticker";
constexpr std::string_view chore_words = "checkpoint checkpoints checkpointing ckpt save saving eval evaluate "
                                         "evaluation validate validation compile compiling compilation upload download";
/// `torch.utils.checkpoint` and a compiled model's wrappers are part of every iteration.
constexpr std::string_view library_chore_words = "save evaluate upload download";
/// Parts of the names of the calls that a polling loop makes.
constexpr std::string_view polling_calls =
    "sleep( wait( print( log warn lock acquire( connect open( close( mkdir( exists( is_file( isfile( listdir( glob( "
    "stat( poll( recv time( monotonic( len( min( max(";
constexpr std::size_t longest_polling_loop = 16;

bool has_one_of_words(std::string_view text, std::string_view wanted) {
    std::string words = lower_case(text);
    std::ranges::replace_if(words, [](unsigned char each) { return std::isalpha(each) == 0; }, ' ');
    return std::ranges::any_of(split(words, ' '), [&](auto word) { return !word.empty() && is_one_of(word, wanted); });
}

bool has_one_of_parts(std::string_view text, std::string_view parts) {
    return std::ranges::any_of(split(parts, ' '), [&](std::string_view part) { return contains(text, part); });
}

std::string_view last_name(std::string_view dotted) {
    return dotted.substr(dotted.rfind('.') + 1);
}

bool is_collective_name(std::string_view name) {
    std::string plain = lower_case(last_name(name));
    std::erase(plain, '_');
    return is_one_of(plain, collective_names) || name.starts_with("Barrier.") || name.starts_with("MPI_") ||
           name.starts_with("PMPI_");
}

bool calls(const Frame& frame, std::string_view names) {
    return std::ranges::any_of(lines::callees(frame), [&](auto name) { return is_one_of(last_name(name), names); });
}

/// The number of frames that call a collective, and its name. That is empty if the stack is in none.
std::pair<std::size_t, std::string> find_collective(Frames frames, const lines::Look& look) {
    for (std::size_t i = 1; i < frames.size(); ++i) {
        // Under NCCL and gloo alike, a rank's gradients are exchanged in backward().
        const bool is_backward = last_name(frames[i]->function) == "backward" && lines::is_in(*frames[i], "torch") &&
                                 !lines::is_on_cpu(look.state);
        if (is_backward || is_collective_name(frames[i]->function)) {
            return {i, std::string(last_name(frames[i]->function))};
        }
    }
    for (const std::string_view name : lines::callees(*frames.back())) {
        const bool is_handle = lower_case(last_name(name)) == "wait" && name != "os.wait" && frames.back()->is_own();
        if (is_collective_name(name) || is_handle || name.starts_with("comm.") || contains(name, "COMM_WORLD.")) {
            return {frames.size(), std::string(last_name(name))};
        }
    }
    return {frames.size(), look.role == Role::peer ? std::string(last_name(frames.back()->function)) : ""};
}

/// Of `time.sleep(600)` or `done.wait(timeout=30)`.
Duration sleep_in(std::string_view code) {
    constexpr double longest_seconds = 1e9;
    for (const std::string_view lead : {"sleep(", "wait(timeout=", "wait("}) {
        if (const std::size_t at = code.find(lead); at != std::string_view::npos) {
            code.remove_prefix(at + lead.size());
            const double seconds = parse_number<double>(take_until(code, ')')).value_or(0);
            return from_seconds(seconds > 0 ? std::min(seconds, longest_seconds) : 0);
        }
    }
    return {};
}

Doing doing_of(Frames frames, const lines::Look& look) {
    const Frame& innermost = *frames.back();
    const bool runs = lines::is_on_cpu(look.state);
    if (lines::touches_gpu(look.role) && (!runs || calls(innermost, gpu_wait_names))) {
        return Doing::gpu;
    }
    if (look.state == ThreadState::sleeping || (runs && calls(innermost, "sleep"))) {
        return innermost.is_own() ? Doing::sleeps : Doing::polls;
    }
    if (!runs || lines::is_in(innermost, waiting_modules)) {
        return Doing::waits;
    }
    return look.role <= Role::native_call ? Doing::native : Doing::computes;
}

/// What else than a rank it could be waiting for.
void add_what_it_may_await(Frames frames, const lines::Look& look, bool has_rank, bool awaits_file, Stance& stance) {
    const Frame& innermost = *frames.back();
    const bool waits = stance.doing == Doing::waits;
    const bool locks_file = calls(innermost, "flock lockf fcntl") || lines::is_in(innermost, "filelock");
    const bool takes_lock = innermost.code.starts_with("with ") || calls(innermost, "acquire");
    const bool is_in_library =
        look.state == ThreadState::lock && !takes_lock && !lines::is_in(innermost, waiting_modules);
    const bool is_own_collective =
        stance.doing == Doing::collective && look.role != Role::peer && !lines::touches_gpu(look.role);
    // A rank feeds its GPU itself. Another process may have left that to a child, or to threads that give no stacks.
    const bool is_elsewhere =
        (waits && !is_in_library) || stance.doing == Doing::sleeps || awaits_file || is_own_collective;
    stance.may_await_gpu = !locks_file && !(has_rank && is_elsewhere);
    stance.may_await_helper = (waits || stance.doing == Doing::polls) && !locks_file;
    stance.may_await_native =
        is_in_library && (waits || (stance.doing == Doing::gpu && (!has_rank || look.role == Role::launch)));
}

void add_names(Frames frames, Stance& stance) {
    for (const Frame* const frame : frames) {
        const bool is_own = frame->is_own();
        stance.is_chore =
            stance.is_chore || has_one_of_words(frame->function, is_own ? chore_words : library_chore_words);
        stance.is_housekeeping = stance.is_housekeeping || lines::is_in(*frame, housekeeping_modules) ||
                                 (is_own && has_one_of_words(frame->function, housekeeping_words));
    }
    stance.is_chore = stance.is_chore || std::ranges::any_of(lines::callees(*frames.back()), names_a_chore);
    stance.reads_input = calls(*frames.back(), "input getpass") || lines::passes_through(frames, "pdb code ipykernel");
}

/// Whether a statement of a loop's body is no work.
bool only_checks(std::string_view code) {
    const std::string_view keyword = code.substr(0, code.find_first_of(" (:"));
    return !contains(code, "(") || is_one_of(keyword, "if elif except raise") || has_one_of_parts(code, polling_calls);
}

} // namespace

bool names_a_chore(std::string_view name) {
    return has_one_of_words(name, chore_words);
}

Stances::Loop Stances::polling_loop(const Frame& frame) {
    const auto text = table_.sources.find(frame.file);
    if (text == table_.sources.end() || frame.language != Language::python) {
        return {};
    }
    const auto [entry, is_new] = sources_.try_emplace(text->first);
    const std::vector<std::string_view>& source = is_new ? entry->second = split(text->second, '\n') : entry->second;
    std::vector<outline::Block> blocks = outline::blocks_around(source, frame.line);
    std::erase_if(blocks, [](const outline::Block& block) { return block.kind != outline::Block::Kind::loop; });
    if (blocks.empty()) {
        return {};
    }
    const int line = blocks.back().line;
    const std::string_view head = outline::code_of(source[static_cast<std::size_t>(line - 1)]);
    const auto body = outline::body_of(source, line);
    const auto is_no_work = [](std::string_view each) { return only_checks(outline::code_of(each)); };
    if (body.size() > longest_polling_loop || !std::ranges::all_of(body, is_no_work)) {
        return {};
    }
    const std::string all = std::string(head) + join(body, " ", outline::code_of);
    const bool leaves = has_one_of_parts(all, "break return raise yield exit(");
    const bool is_endless = !leaves && (head.starts_with("while True:") || head.starts_with("while 1:"));
    const bool only_spins = all.ends_with(":pass") || all.ends_with(": pass") || (is_endless && !contains(all, "("));
    // One that counts its turns or watches the clock ends by itself, unless it can also end sooner.
    const bool awaits_something = head.starts_with("while") &&
                                  (head.starts_with("while not") || is_endless ||
                                   (!outline::ends_by_the_clock(source, line) && !outline::counter_of(source, line)));
    const bool awaits_file = has_one_of_parts(all, "exists( is_file( isfile( listdir( glob(");
    const bool tries_again = leaves && (awaits_file || has_one_of_parts(all, "except poll("));
    return (contains(all, "sleep(") || only_spins) && (awaits_something || tries_again)
               ? Loop{line, is_endless, awaits_file}
               : Loop();
}

bool Stances::is_in_polling_loop(const Frame& frame) {
    return polling_loop(frame).line != 0;
}

Stance Stances::work_out(const StackSample& sample, bool has_rank) {
    const lines::Look& look = looks_.of(sample);
    const std::vector<const Frame*> whole = table_.frames_of(sample.stack);
    Frames frames = lines::after_fork(whole);
    if (frames.empty()) {
        return {.doing = lines::is_on_cpu(sample.state) ? Doing::native : Doing::waits, .may_await_gpu = true};
    }
    const Frames all = frames;
    Stance stance{.doing = doing_of(frames, look), .imports = !look.import.empty()};
    if (auto [callers, name] = find_collective(frames, look); !name.empty() && (has_rank || look.role == Role::peer)) {
        stance.doing = Doing::collective;
        stance.call = std::move(name);
        frames = frames.first(callers);
    }
    while (frames.size() > 1 && stance.doing >= Doing::polls && lines::is_in(*frames.back(), waiting_modules)) {
        frames = frames.first(frames.size() - 1);
    }
    const Frames library = lines::below_own(frames);
    Loop loop;
    if (stance.doing > Doing::gpu && library.size() < frames.size() &&
        std::ranges::all_of(library, [](const Frame* each) { return lines::is_in_standard_library(*each); })) {
        loop = polling_loop(*frames[frames.size() - library.size() - 1]);
    }
    if (loop.line != 0) {
        frames = frames.first(frames.size() - library.size());
        stance.doing = stance.doing == Doing::waits ? Doing::waits : Doing::polls;
        stance.is_endless = loop.is_endless;
    }
    stance.place = {sample.stack, loop.line != 0 ? loop.line : frames.back()->line};
    for (std::size_t cut = frames.size(); cut <= all.size(); ++cut) {
        stance.place.first = table_.nodes[stance.place.first].caller;
    }
    const auto own = std::ranges::find_if(frames.rbegin(), frames.rend(), &Frame::is_own);
    stance.line = own != frames.rend() ? *own : frames.back();
    stance.sleep = sleep_in(stance.line->code);
    if (stance.doing != Doing::collective) {
        stance.call = lines::public_name(lines::called_function(lines::below_own(all)));
    }
    stance.is_idle = stance.doing == Doing::waits && lines::is_in(*all.back(), waiting_modules);
    add_what_it_may_await(all, look, has_rank, loop.awaits_file, stance);
    add_names(all, stance);
    return stance;
}

const Stance& Stances::of(const StackSample& sample) {
    const bool has_rank = table_.threads[sample.thread].rank.has_value();
    const std::tuple key(sample.stack, sample.state, sample.holds_gil, has_rank);
    const auto found = known_.find(key);
    return found != known_.end() ? found->second : known_.emplace(key, work_out(sample, has_rank)).first->second;
}

} // namespace gpuscope::hangs
