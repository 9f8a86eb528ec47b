#include "record/trace/stack_decoder.hpp"

#include "record/trace/fields.hpp"
#include "record/trace/wire.hpp"

namespace gpuscope::trace {
namespace {

/// Null if there is none of that number.
auto find_numbered(const auto& pointers, std::int64_t number) {
    const auto found = pointers.find(number);
    return found == pointers.end() ? nullptr : found->second;
}

} // namespace

bool StackDecoder::take_object(std::string_view rest, const ObjectVisitor& visit) {
    const auto numbers = take_numbers<4>(rest);
    if (!numbers || !is_within(numbers->front(), most_objects)) {
        return false;
    }
    const auto [number, is_program, bytes, modified] = *numbers;
    objects_[number] = std::make_shared<stacks::native::ObjectId>(
        stacks::native::ObjectId{std::string(rest), is_program != 0, bytes, modified});
    if (visit) {
        visit(*objects_[number]);
    }
    return true;
}

bool StackDecoder::take_native(std::string_view rest) {
    const auto numbers = take_numbers<3>(rest);
    if (!numbers || !is_within(numbers->front(), most_frames)) {
        return false;
    }
    const auto [number, object, address] = *numbers;
    frames_[number] = stacks::native::Address{find_numbered(objects_, object), static_cast<std::uint64_t>(address)};
    return true;
}

bool StackDecoder::take_python(std::string_view rest) {
    const auto numbers = take_numbers<2>(rest);
    if (!numbers || !is_within(numbers->front(), most_frames)) {
        return false;
    }
    const std::string function(take_until(rest, '\t'));
    frames_[numbers->front()] = std::make_shared<const Frame>(
        Frame{.function = function, .file = std::string(rest), .line = small(numbers->back())});
    return true;
}

bool StackDecoder::take_stack(std::string_view rest) {
    const auto number = take_numbers<1>(rest);
    if (!number || !is_within(number->front(), most_stacks)) {
        return false;
    }
    CallStack stack;
    while (const auto member = parse_number<std::int64_t>(take_word(rest))) {
        const auto frame = frames_.find(*member);
        if (frame == frames_.end() || stack.python.size() + stack.native.size() >= deepest_stack) {
            return false;
        }
        if (const auto* const address = std::get_if<stacks::native::Address>(&frame->second)) {
            stack.native.push_back(*address);
        } else {
            stack.python.push_back(std::get<std::shared_ptr<const Frame>>(frame->second));
        }
    }
    stacks_[number->front()] = std::make_shared<CallStack>(std::move(stack));
    return true;
}

bool StackDecoder::take_calls(std::string_view rest) {
    const auto numbers = take_numbers<4>(rest);
    if (!numbers || callers_.size() >= most_stacks) {
        return false;
    }
    const auto [tid, stack, thousandths, nanoseconds] = *numbers;
    if (thousandths < 0 || nanoseconds < 0) {
        return false;
    }
    callers_[{small(tid), find_numbered(stacks_, stack)}] = {static_cast<double>(thousandths) / 1e3,
                                                             static_cast<double>(nanoseconds) / 1e9};
    return true;
}

bool StackDecoder::take(std::string_view word, std::string_view rest, const ObjectVisitor& visit_object) {
    return (word == "calls" && take_calls(rest)) || (word == "stack" && take_stack(rest)) ||
           (word == "python" && take_python(rest)) || (word == "native" && take_native(rest)) ||
           (word == "object" && take_object(rest, visit_object));
}

} // namespace gpuscope::trace
