#pragma once

// The syntax of Prometheus's text format.

#include <map>
#include <string>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/exported_names.hpp"

namespace gpuscope::prometheus {

/// A series' labels, as they are written. Values may be any bytes.
class Labels {
public:
    /// An empty value is no label.
    [[nodiscard]] Labels with(std::string_view name, std::string_view value) const {
        Labels more = *this;
        if (!value.empty()) {
            more.text_ += formatted(R"({}{}="{}")", text_.empty() ? "" : ",", name, escaped(value));
        }
        return more;
    }
    [[nodiscard]] const std::string& text() const { return text_; }

    bool operator<(const Labels& other) const { return text_ < other.text_; }

private:
    /// One byte that is not UTF-8 would make Prometheus refuse the whole scrape. It takes control characters, but a
    /// terminal that shows them would obey them.
    static std::string escaped(std::string_view value) {
        constexpr std::size_t longest = 256;
        std::string text;
        while (!value.empty() && text.size() < longest) {
            const char32_t code = take_code_point(value);
            const bool control = code < U' ' || (code >= U'\x7F' && code <= U'\x9F');
            if (code == U'\n') {
                text += "\\n";
            } else {
                text += code == U'"' || code == U'\\' ? "\\" : "";
                append_utf8(text, control ? replacement : code);
            }
        }
        return text;
    }

    std::string text_;
};

/// Takes series in any order, and writes those of one name together.
class Exposition {
public:
    /// An unknown value is no series. Nor is a second one with the same name and labels, which Prometheus would refuse.
    void add(const exported::Name& name, std::string_view help, const Labels& labels, Reading value) {
        if (!value.known()) {
            return;
        }
        const auto [found, is_new] = families_.try_emplace(name.name);
        if (is_new) {
            found->second.head =
                formatted("# HELP {0} {1}\n# TYPE {0} {2}\n", name.name, help, name.counter ? "counter" : "gauge");
        }
        found->second.values.try_emplace(labels, value.value() * name.factor);
    }

    void add(const exported::Family& family, const Labels& labels, Reading value) {
        add({.name = std::string(family.name), .counter = family.name.ends_with("_total")}, family.help, labels, value);
    }

    [[nodiscard]] std::string text() const {
        std::string text;
        for (const auto& [name, family] : families_) {
            text += family.head;
            for (const auto& [labels, value] : family.values) {
                // Fifteen digits hide that 57 times 0.01 is not quite 0.57.
                text += formatted("{}{{{}}} {:.15g}\n", name, labels.text(), value);
            }
        }
        return text;
    }

private:
    struct Family {
        std::string head;
        std::map<Labels, double> values;
    };

    std::map<std::string, Family> families_;
};

} // namespace gpuscope::prometheus
