#include "stacks/python/places.hpp"

#include "stacks/python/line_table.hpp"
#include "stacks/python/objects.hpp"

namespace gpuscope::stacks::python {
namespace {

constexpr std::size_t most_place_bytes = 2 << 20;
constexpr std::size_t longest_name = 4096;

constexpr std::hash<std::string_view> hash_of;

/// In units of two bytes. It is -1 before the first instruction.
std::int64_t instruction_index(const Layout& layout, const RawFrame& frame) {
    if (layout.minor >= 11) {
        return static_cast<std::int64_t>(frame.instruction - frame.code - layout.code_end) >> 1;
    }
    return static_cast<std::int32_t>(frame.instruction) >> (layout.minor == 9 ? 1 : 0);
}

} // namespace

// A code object can be freed, and its address used again. To check each one at each look would cost several times all
// the rest. So a function of a source file is checked less often once it has lasted, and a library's least often.
bool Places::may_skip(const Code& code, std::uint64_t last_look, std::uint64_t most_looks) const {
    const std::uint64_t limit = code.life == Life::library ? 1024 : most_looks;
    const std::uint64_t looks =
        code.life == Life::short_lived ? 0 : std::min(limit, (last_look - code.first_look) / 16);
    return look_ - last_look <= looks;
}

const Places::Code* Places::read_code(const RawFrame& frame) {
    const Copy object(read_, frame.code, layout_.code_end);
    const std::int64_t index = instruction_index(layout_, frame);
    if (object.bytes().size() != layout_.code_end || object.at(Layout::object_type) != code_type_ || index < -1 ||
        (layout_.minor >= 11 && index >= object.at<std::int64_t>(Layout::object_size))) {
        return nullptr;
    }
    const int first_line = object.at<int>(layout_.code_first_line);
    // From 3.12 each code object has a number. Before, even its pointers may be those of the one that it replaced.
    const std::uint32_t version = layout_.minor >= 12 ? object.at<std::uint32_t>(layout_.code_version) : 0;
    const std::array<std::uint64_t, 5> fields{object.at(layout_.code_name), object.at(layout_.code_file),
                                              object.at(layout_.code_lines), static_cast<std::uint32_t>(first_line),
                                              version};
    const std::size_t struct_hash = hash_of({reinterpret_cast<const char*>(fields.data()), sizeof fields});
    auto known = codes_.find(frame.code);
    const bool looks_same = known != codes_.end() && known->second.struct_hash == struct_hash;
    if (looks_same && known->second.places.contains(frame.instruction) &&
        (version != 0 ? known->second.text_look != known->second.first_look
                      : may_skip(known->second, known->second.text_look, 64))) {
        known->second.struct_look = look_;
        return &known->second;
    }
    auto function = read_str_object(read_, layout_, object.at(layout_.code_name), longest_name);
    auto file = read_str_object(read_, layout_, object.at(layout_.code_file), longest_name);
    const auto table = read_bytes_object(read_, object.at(layout_.code_lines));
    if (!function || !file || !table) {
        return nullptr;
    }
    const std::size_t text_hash = hash_of(*function + *file + *table);
    if (!looks_same || known->second.text_hash != text_hash) {
        // Modules, notebook cells and generated code come and go, and so may whatever follows them at an address.
        Life life = Life::short_lived;
        if (known == codes_.end() && *function != "<module>" && file->ends_with(".py")) {
            life = file->find("/lib/python") == std::string::npos ? Life::program : Life::library;
        }
        known = codes_.insert_or_assign(frame.code, Code{struct_hash, text_hash, look_, 0, 0, life}).first;
    }
    Code& code = known->second;
    code.struct_look = code.text_look = look_;
    if (code.places.contains(frame.instruction)) {
        return &code;
    }
    bytes_ += 256 + function->size() + file->size();
    std::shared_ptr<const Place>& kept = code.places[frame.instruction];
    if (layout_.minor < 11 || index >= object.at<int>(layout_.code_first_traceable)) {
        Place place = locate(layout_.minor, *table, first_line, index);
        place.function = std::move(*function);
        place.file = std::move(*file);
        kept = std::make_shared<const Place>(std::move(place));
    }
    return &code;
}

std::vector<std::shared_ptr<const Place>> Places::of(std::span<const RawFrame> frames) {
    if (bytes_ > most_place_bytes || codes_.size() > most_place_bytes / 256) {
        codes_.clear();
        bytes_ = 0;
    }
    ++look_;
    std::vector<std::shared_ptr<const Place>> places;
    places.reserve(frames.size());
    bool has_met_new_code = false;
    const std::uint64_t most_looks = std::min<std::size_t>(frames.size() / 8, 16); // A shallow stack is checked whole.
    for (const RawFrame& frame : frames) {
        const auto known = codes_.find(frame.code);
        const Code* code = known == codes_.end() ? nullptr : &known->second;
        if (code == nullptr || !code->places.contains(frame.instruction) ||
            !may_skip(*code, code->struct_look, most_looks)) {
            code = read_code(frame);
        }
        if (code == nullptr) {
            break;
        }
        has_met_new_code = has_met_new_code || code->first_look == look_;
        if (!has_met_new_code) {
            places.push_back(code->places.at(frame.instruction));
        }
    }
    return places;
}

} // namespace gpuscope::stacks::python
