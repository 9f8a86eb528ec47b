#include "tui/line_finder.hpp"

#include "platform/wire.hpp"

namespace gpuscope::tui {

void LineFinder::ask(const std::string& subject, const LinesQuestion& question) {
    dismiss();
    shown_ = shown_.value_or(ShownLines{subject});
    if (auto started = Helper::start(lines_role)) {
        std::ignore = started->channel().send(encode(question)); // If it has died, the end of its channel says so.
        helper_ = std::move(*started);
    } else {
        shown_->found = FoundLines{.notes = {started.error().message()}};
    }
}

void LineFinder::dismiss() {
    if (helper_) {
        helper_->dismiss();
        helper_.reset();
    }
}

void LineFinder::close() {
    dismiss();
    shown_.reset();
}

void LineFinder::watch(PollSet& poll) const {
    if (helper_) {
        poll.watch(helper_->channel().fd());
    }
}

bool LineFinder::advance(const PollSet& poll) {
    if (!helper_ || !poll.ready(helper_->channel().fd())) {
        return false;
    }
    shown_->found = decode<FoundLines>(helper_->channel().receive().value_or(""))
                        .value_or(FoundLines{.notes = {"The helper process that finds lines crashed or was killed."}});
    dismiss();
    return true;
}

} // namespace gpuscope::tui
