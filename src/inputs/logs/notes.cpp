#include "inputs/logs/notes.hpp"

#include <algorithm>

#include "platform/file.hpp"

namespace gpuscope::logs {

constexpr std::size_t most_sentences = 20;
constexpr std::size_t longest_excerpt = 80;

void Notes::count(const NoteKind& kind, Place place, std::string_view example) {
    if (const auto tally = std::ranges::find(tallies_, &kind, &Tally::kind); tally != tallies_.end()) {
        ++tally->count;
        return;
    }
    // A recording is passed around, and should not tell of its maker's folders.
    place.path = base_name(place.path);
    tallies_.push_back({&kind, 1, example.empty() ? place.text() : place.text() + ": " + excerpt(example)});
}

void Notes::add(std::string_view sentence) {
    if (sentences_.size() < most_sentences && std::ranges::find(sentences_, sentence) == sentences_.end()) {
        sentences_.emplace_back(sentence);
    }
}

void Notes::ignore_column(const std::string& name) {
    if (ignored_columns_.size() < 1024 && std::ranges::count(ignored_columns_, excerpt(name)) == 0) {
        ignored_columns_.push_back(excerpt(name));
    }
}

std::vector<std::string> Notes::sentences() const {
    std::vector<std::string> all = sentences_;
    for (const Tally& tally : tallies_) {
        all.push_back(formatted("{} ({}{}).", counted(tally.count, tally.kind->one, tally.kind->many),
                                tally.count > 1 ? "first at " : "", tally.first));
    }
    if (!ignored_columns_.empty()) {
        all.push_back(formatted("{} not used: {}.", counted(ignored_columns_.size(), "column was", "columns were"),
                                first_few(ignored_columns_, 6)));
    }
    return all;
}

std::string excerpt(std::string_view text) {
    text = trim(text);
    std::string shown(text.substr(0, longest_excerpt));
    std::ranges::replace(shown, '\t', ' ');
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    return formatted("\"{}{}\"", shown, text.size() > longest_excerpt ? "..." : "");
}

tl::unexpected<Failure> no_log(std::string_view path, std::string_view why, std::string_view remedy) {
    constexpr std::string_view known =
        "gpuscope reads profiles, CSV files, and the logs of nvidia-smi, gpustat, dcgmi and tegrastats. To make a log, "
        "run `nvidia-smi --query-gpu=... --format=csv -l 1`.";
    return fail(formatted("{} is neither a gpuscope recording nor a known log: {}.", path, why),
                std::string(remedy.empty() ? known : remedy));
}

} // namespace gpuscope::logs
