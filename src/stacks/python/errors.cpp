#include "stacks/python/errors.hpp"

#include "base/text.hpp"

namespace gpuscope::stacks::python {
namespace {

/// A launcher's message lists all ranks, and names the first to fail at its end.
constexpr std::size_t longest_message = std::size_t{64} << 10U;
constexpr std::size_t most_arguments = 4;
/// Twice Python's own limit on recursion.
constexpr std::size_t longest_traceback = 2000;

} // namespace

bool Errors::is_a(Address object, Base base) const {
    const Address type = object == 0 ? 0 : pointer_at(object + Layout::object_type);
    return type != 0 &&
           ((read_value(read_, type + Layout::type_flags).value_or(0) >> static_cast<unsigned>(base)) & 1U) != 0;
}

Address Errors::item_of(Address dict, std::string_view name) {
    const Address slot = is_a(dict, Base::dict) ? find_item(pointer_at(dict + Layout::dict_keys),
                                                            pointer_at(dict + Layout::dict_values), name)
                                                : 0;
    return slot == 0 ? 0 : pointer_at(slot);
}

std::string Errors::text_of(Address object) {
    if (is_a(object, Base::str)) {
        return read_str_object(read_, layout_, object, longest_message).value_or("");
    }
    const auto number = integer_of(object);
    return number ? std::to_string(*number) : "";
}

// As str() gives it for Python's own exceptions. A class's own __str__ cannot be run.
std::string Errors::message_of(Address exception) {
    const Address tuple = pointer_at(exception + Layout::exception_arguments);
    const std::size_t count = is_a(tuple, Base::tuple) ? read_value(read_, tuple + Layout::object_size).value_or(0) : 0;
    const auto argument = [&](std::size_t at) { return pointer_at(tuple + layout_.tuple_items + (at * word_bytes)); };
    // An OSError goes on with its number, its text and its file's name.
    if (const Address more = exception + layout_.exception_end;
        count == 2 && pointer_at(more) == argument(0) && pointer_at(more + word_bytes) == argument(1)) {
        const std::string file = text_of(pointer_at(more + (2 * word_bytes)));
        return "[Errno " + text_of(argument(0)) + "] " + text_of(argument(1)) +
               (file.empty() ? "" : ": '" + file + "'");
    }
    std::vector<std::string> texts(std::min(count, most_arguments));
    for (std::size_t at = 0; at < texts.size(); ++at) {
        texts[at] = text_of(argument(at));
    }
    std::erase(texts, "");
    if (texts.empty()) { // TensorFlow keeps it there.
        return text_of(item_of(pointer_at(exception + Layout::exception_dict), "_message"));
    }
    const bool is_key = count == 1 && type_of(exception) == "KeyError" && type_of(argument(0)) == "str";
    return is_key ? "'" + texts.front() + "'" : join(texts, ", ");
}

std::vector<RawFrame> Errors::frames_of(Address traceback) const {
    std::vector<RawFrame> frames;
    while (traceback != 0 && frames.size() < longest_traceback) {
        const Copy entry(read_, traceback, Layout::traceback_instruction + sizeof(int));
        const Address object = entry.at(Layout::traceback_frame);
        const Address frame = layout_.minor < 11 ? object : pointer_at(object + Layout::frame_object_frame);
        const Address code = pointer_at(frame + layout_.frame_code);
        const auto offset = entry.at<std::uint32_t>(Layout::traceback_instruction); // in bytes
        const Address instruction =
            layout_.minor >= 11 ? code + layout_.code_end + offset : offset / (layout_.minor == 10 ? 2 : 1);
        frames.push_back({frame, code, instruction});
        traceback = entry.at(Layout::traceback_next);
    }
    return frames;
}

std::optional<Error> Errors::error_of(Address exception) {
    if (!is_a(exception, Base::exception)) {
        return std::nullopt;
    }
    Error error{std::string(type_of(exception)), message_of(exception)};
    const std::vector<RawFrame> frames = frames_of(pointer_at(exception + layout_.exception_traceback));
    if (const Address cause = pointer_at(exception + layout_.exception_cause); is_a(cause, Base::exception)) {
        error.cause = message_of(cause);
    }
    error.places = places_.of(frames);
    if (error.places.size() < frames.size()) { // Code that is new to us is named at the second look.
        error.places = places_.of(frames);
    }
    // The outer part of a traceback would name the wrong line.
    error.places.resize(error.places.size() < frames.size() ? 0 : frames.size());
    std::erase(error.places, nullptr);
    return error;
}

std::optional<Error> Errors::uncaught(Address interpreter) {
    forget_if_full();
    const Address sys = pointer_at(interpreter + layout_.interpreter_sys);
    auto error = error_of(item_of(sys, "last_value"));
    return error && item_of(sys, "ps1") == 0 ? error : std::nullopt; // A prompt or a notebook goes on after one.
}

std::optional<Error> Errors::handled(const Thread& thread) {
    forget_if_full();
    return error_of(pointer_at(thread.address + layout_.thread_exception));
}

} // namespace gpuscope::stacks::python
