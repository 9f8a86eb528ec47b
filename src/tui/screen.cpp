#include "tui/screen.hpp"

#include "tui/layout.hpp"
#include "tui/panels.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {

Page shown_page(const State& state, const Sample& sample) {
    const bool needs_doctor = !state.replay && sample.gpus.empty() && sample.failure;
    return state.page == Page::none && needs_doctor ? Page::doctor : state.page;
}

Frame draw_screen(Size size, const State& state, const Data& data) {
    Frame frame{.grid = Grid(size), .scroll = state.scroll};
    const Sample& sample = data.sample;
    const std::vector<DeviceRow> devices = device_rows(state, sample);
    const std::vector<ProcessRow> processes = process_rows(state, sample);
    const Layout layout =
        lay_out(size, state,
                {static_cast<int>(devices.size()), static_cast<int>(watched_gpus(state, sample).size()),
                 static_cast<int>(processes.size())});
    draw_header(frame, layout.header, state, data);
    if (const Page page = shown_page(state, sample); page == Page::process) {
        draw_process_page(frame, layout.body, state, data);
    } else if (page != Page::none) {
        draw_text_page(frame, layout.body, page, state, data);
    } else if (sample.gpus.empty() && data.replay != nullptr) {
        draw_without_gpus(frame, layout.body, state, data);
    } else if (sample.gpus.empty()) {
        draw_centered(frame.grid, layout.body, {"Waiting for the GPU driver…", Tone::muted});
    } else {
        draw_devices(frame, layout.devices, state, sample, devices);
        draw_activity(frame, layout.activity, state, data);
        draw_properties(frame, layout.properties, state, sample);
        draw_processes(frame, layout.processes, state, processes, sample);
    }
    draw_why_line(frame, state, data);
    if (data.replay != nullptr && !layout.time_bar.empty()) {
        draw_time_bar(frame, layout.time_bar, *data.replay);
    }
    if (state.menu != Menu::none) {
        frame.on_click({0, 0, size.width, size.height}, Verb::close);
        draw_menu(frame, layout.body, state);
    }
    draw_footer(frame, layout.footer, state, data);
    return frame;
}

} // namespace gpuscope::tui
