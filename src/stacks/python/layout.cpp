#include "stacks/python/layout.hpp"

namespace gpuscope::stacks::python {
namespace {

/// From 3.13, _PyRuntime begins with a _Py_DebugOffsets. This stands for the number at that offset in it.
constexpr int at(int offset) {
    return -offset;
}

struct OffsetRow {
    std::size_t Layout::* member;
    std::array<int, Layout::newest - Layout::oldest + 1> by_version;
};

// For 64-bit builds with a GIL. A field that a version lacks is 0 and is not used.
//
// To add a version, raise Layout::newest and add a column: print offsetof() of the fields named here with a C program
// that defines Py_BUILD_CORE. Then add it to tools/pythons.sh. The tests and `./dev bench tearing` run on every
// Python there, and show whether its frames still behave as frames.cpp expects.
// clang-format off
constexpr auto offset_rows = std::to_array<OffsetRow>({
    //                               3.9 3.10 3.11 3.12     3.13     3.14     3.15
    {&Layout::runtime_interpreters, { 32,  32,  40,  40, at( 40), at( 40), at( 40)}}, // _PyRuntimeState: interpreters.head
    {&Layout::runtime_gil,          {352, 352, 360,   0,       0,       0,       0}}, // ceval.gil
    {&Layout::interpreter_next,     {  0,   0,   0,   0, at( 64), at( 64), at( 64)}}, // PyInterpreterState: next
    {&Layout::interpreter_threads,  {  8,   8,  16,  72, at( 72), at( 72), at( 72)}}, // tstate_head, threads.head
    {&Layout::interpreter_gil,      {  0,   0,   0, 384, at(112), at(120), at(120)}}, // ceval.gil, a pointer
    {&Layout::interpreter_sys,      {872, 872, 904, 352, at( 96), at(104), at(104)}}, // sysdict
    {&Layout::thread_frame,         { 24,  24,  56,  56, at(184), at(208), at(208)}}, // PyThreadState: frame, cframe, current_frame
    {&Layout::thread_pthread,       {176, 176, 152, 136, at(192), at(216), at(240)}}, // thread_id
    {&Layout::thread_tid,           {  0,   0, 160, 144, at(200), at(224), at(248)}}, // native_thread_id
    {&Layout::thread_exception,     {120, 120, 320, 256,     256,     256,     288}}, // exc_state.exc_value
    {&Layout::cframe_frame,         {  0,   0,   8,   0,       0,       0,       0}}, // _PyCFrame: current_frame
    {&Layout::frame_caller,         { 24,  24,  48,   8, at(232), at(256), at(320)}}, // PyFrameObject, _PyInterpreterFrame: f_back, previous
    {&Layout::frame_code,           { 32,  32,  32,   0, at(240), at(264), at(328)}}, // f_code, f_executable
    {&Layout::frame_function,       {  0,   0,   0,  16,      16,      16,      16}}, // f_func, f_funcobj
    {&Layout::frame_instruction,    {104,  96,  56,  56, at(248), at(272), at(336)}}, // f_lasti, prev_instr, instr_ptr
    {&Layout::frame_state,          {116, 108,  64,  64,      64, at(296), at(360)}}, // f_executing, f_state, stacktop, stackpointer
    {&Layout::frame_owner,          {  0,   0,  69,  70, at(264), at(288), at(352)}}, // owner
    {&Layout::frame_end,            {120, 112,  72,  72, at(256), at(280), at(344)}}, // f_blockstack, localsplus
    {&Layout::frame_globals,        { 48,  48,   8,  24,      24,      24,      24}}, // f_globals
    {&Layout::frame_locals,         {360, 352,  72,  72, at(256), at(280), at(344)}}, // f_localsplus, localsplus
    {&Layout::code_file,            {104, 104, 112, 112, at(280), at(320), at(384)}}, // PyCodeObject: co_filename
    {&Layout::code_name,            {112, 112, 128, 128, at(296), at(336), at(400)}}, // co_name, co_qualname
    {&Layout::code_lines,           {120, 120, 136, 136, at(304), at(344), at(408)}}, // co_lnotab, co_linetable
    {&Layout::code_first_line,      { 40,  40,  72,  68, at(312), at(352), at(416)}}, // co_firstlineno
    {&Layout::code_first_traceable, {  0,   0, 168, 176,     184,     192,     192}}, // _co_firsttraceable
    {&Layout::code_version,         {  0,   0,   0,  92,      92,      92,      92}}, // co_version
    {&Layout::code_end,             {176, 176, 184, 192,     200,     208,     208}}, // its size, co_code_adaptive
    {&Layout::code_local_names,     { 72,  72,  96,  96,      96,      96,      96}}, // co_varnames, co_localsplusnames
    {&Layout::code_local_count,     { 28,  28,  76,  72,      72,      72,      72}}, // co_nlocals, co_nlocalsplus
    {&Layout::tuple_items,          { 24,  24,  24,  24,      24,      32,      32}}, // PyTupleObject: ob_item
    {&Layout::generator_frame,      { 16,  16,  80,  72,      72,      72,      72}}, // PyGenObject: gi_frame, gi_iframe
    {&Layout::type_keys,            {864, 872, 872, 880,     880,     880,     888}}, // PyHeapTypeObject: ht_cached_keys
    {&Layout::exception_traceback,  { 32,  32,  40,  40,      40,      40,      40}}, // PyBaseExceptionObject: traceback
    {&Layout::exception_cause,      { 48,  48,  56,  56,      56,      56,      56}}, // cause
    {&Layout::exception_end,        { 64,  64,  72,  72,      72,      72,      72}}, // its size
    {&Layout::ascii_end,            { 48,  48,  48,  40, at(560), at(640), at(736)}}, // the size of PyASCIIObject
    {&Layout::unicode_end,          { 72,  72,  72,  56,      56,      56,      56}}, // and of PyCompactUnicodeObject
});
// clang-format on

} // namespace

std::optional<Layout> Layout::of(int minor, const ReadMemory& read, Address runtime) {
    constexpr std::size_t largest_offset = 1 << 20;
    std::array<std::byte, 1024> published{};
    if (minor >= 13 &&
        (read(runtime, published) != published.size() || std::memcmp(published.data(), "xdebugpy", 8) != 0)) {
        return std::nullopt;
    }
    Layout layout{.minor = minor};
    for (const OffsetRow& row : offset_rows) {
        const int entry = row.by_version.at(static_cast<std::size_t>(minor - oldest));
        const auto number = static_cast<std::size_t>(std::abs(entry));
        layout.*row.member = entry < 0 ? field(published, number) : number;
        if (layout.*row.member > largest_offset) {
            return std::nullopt;
        }
    }
    return layout;
}

} // namespace gpuscope::stacks::python
