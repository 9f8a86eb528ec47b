// `nvidia-smi -q`, which gives one tree of values as indented text, or with -x as XML.

#include <algorithm>
#include <sstream>

#include <boost/property_tree/xml_parser.hpp>

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::size_t most_xml_bytes = std::size_t{16} << 20U;
constexpr std::size_t most_depth = 32;

/// The query field for each path below a GPU, as both forms and all drivers have spelled it.
constexpr auto query_paths = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"productname", "name"},
    {"gpuuuid uuid", "uuid"},
    {"migmode/current migmode/currentmig", "mig.mode.current"},
    {"fanspeed", "fan.speed"},
    {"performancestate", "pstate"},
    {"utilization/gpu utilization/gpuutil", "utilization.gpu"},
    {"utilization/memory utilization/memoryutil", "utilization.memory"},
    {"utilization/encoder utilization/encoderutil", "utilization.encoder"},
    {"utilization/decoder utilization/decoderutil", "utilization.decoder"},
    {"fbmemoryusage/total memoryusage/total", "memory.total"},
    {"fbmemoryusage/used memoryusage/used", "memory.used"},
    {"fbmemoryusage/free memoryusage/free", "memory.free"},
    {"fbmemoryusage/reserved", "memory.reserved"},
    {"temperature/gpucurrenttemp temperature/gputemp temperature/gpu", "temperature.gpu"},
    {"temperature/memorycurrenttemp temperature/memorytemp", "temperature.memory"},
    {"powerreadings/powerdraw powerreadings/averagepowerdraw powerreadings/instantpowerdraw "
     "powerreadings/instantaneouspowerdraw",
     "power.draw"},
    {"powerreadings/powerlimit powerreadings/currentpowerlimit", "power.limit"},
    {"clocks/sm clocks/smclock", "clocks.sm"},
    {"clocks/memory clocks/memclock", "clocks.mem"},
    {"maxclocks/sm maxclocks/smclock", "clocks.max.sm"},
});

class SmiQuery : public Format {
public:
    using Format::Format;

    void take(const Line& line) override {
        std::string_view text = line.text;
        if (const std::size_t start = text.find("<nvidia_smi_log>"); start != std::string_view::npos) {
            drop_unfinished();
            text.remove_prefix(start);
        } else if (xml_.empty()) {
            return line.ended ? take_text(text) : void(); // A last line may have lost digits.
        }
        xml_.append(text).append(line.too_long ? "" : "\n");
        for (std::size_t at = text.find('<'); at < text.size() - 1 && depth_ <= most_depth;
             at = text.find('<', at + 1)) {
            const bool is_empty = text.substr(0, text.find('>', at)).ends_with('/');
            depth_ = text[at + 1] == '/' ? std::max<std::size_t>(depth_, 1) - 1 : depth_ + (is_empty ? 0 : 1);
        }
        if (xml_.size() > most_xml_bytes || depth_ > most_depth || contains(text, "<!") || contains(text, "<?")) {
            drop_unfinished();
        } else if (contains(text, "</nvidia_smi_log>")) {
            take_xml();
        }
    }

    void finish() override {
        drop_unfinished();
        end_gpu();
    }

private:
    void take_text(std::string_view text) {
        static const Pattern gpu_line(R"(\AGPU (\w+:\w+:\w+(?:\.\w)?) *$)");
        const std::size_t indent = text.find_first_not_of(" \t");
        const std::size_t colon = text.find(" : ");
        if (indent == 0) {
            end_gpu();
            if (const Cells bus = text.starts_with("GPU ") ? gpu_line.find(text) : Cells(); !bus.empty()) {
                begin_gpu(bus[1]);
            } else if (colon != std::string_view::npos) {
                take_value(key_of(text.substr(0, colon)), trim(text.substr(colon + 3)));
            }
        } else if (gpu_ && indent != std::string_view::npos) {
            std::erase_if(parents_,
                          [&](const auto& parent) { return parent.first >= indent || parents_.size() > most_depth; });
            const std::string name = key_of(text.substr(0, std::min<std::size_t>(colon, 200)));
            parents_.emplace_back(indent, parents_.empty() ? name : parents_.back().second + "/" + name);
            take_value(parents_.back().second, colon == std::string_view::npos ? "" : trim(text.substr(colon + 3)));
        }
    }

    void take_xml() {
        boost::property_tree::ptree tree;
        try {
            std::istringstream stream(xml_.substr(0, xml_.rfind("</nvidia_smi_log>")) + "</nvidia_smi_log>");
            boost::property_tree::read_xml(stream, tree);
        } catch (const boost::property_tree::xml_parser_error&) {
            drop_unfinished();
            return;
        }
        for (const auto& [name, node] : tree.front().second) {
            if (name == "gpu") {
                begin_gpu(node.get("<xmlattr>.id", ""));
                walk(node, "");
                end_gpu();
            } else {
                take_value(key_of(name), trim(node.data()));
            }
        }
        xml_.clear();
    }

    void walk(const boost::property_tree::ptree& tree, const std::string& parent) {
        for (const auto& [name, node] : tree) {
            take_value(parent + key_of(name), trim(node.data()));
            walk(node, parent + key_of(name) + "/");
        }
    }

    void drop_unfinished() {
        static constexpr NoteKind broken{"XML document that is unfinished or damaged was skipped",
                                         "XML documents that are unfinished or damaged were skipped"};
        if (depth_ = 0; !std::exchange(xml_, "").empty()) {
            out.notes.count(broken, out.place);
        }
    }

    void begin_gpu(std::string_view bus) {
        gpu_ = out.new_row();
        out.set(*gpu_, "pci.bus_id", {&bus, 1});
    }

    void end_gpu() {
        if (gpu_ && std::ranges::any_of(gpu_->readings.items(),
                                        [](Reading each) { return each.reason() != Reason::not_recorded; })) {
            out.rows.push_back(std::move(*gpu_));
        }
        gpu_.reset();
        parents_.clear();
    }

    void take_value(std::string_view path, std::string_view value) {
        if (!gpu_) {
            path == "timestamp" ? void(out.take_time(value)) : void();
            out.info.driver.version = path == "driverversion" ? value.substr(0, 20) : out.info.driver.version;
            out.info.driver.cuda_version = path == "cudaversion" ? value.substr(0, 20) : out.info.driver.cuda_version;
        } else if (path.starts_with("processes") || path.starts_with("computeprocesses")) {
            const std::string_view name = path.substr(path.rfind('/') + 1);
            process_[name == "processid"     ? "pid"
                     : name == "processname" ? "name"
                                             : std::string(is_one_of(name, "pid name type") ? name : "")] = value;
            add_process(*gpu_, is_one_of(name, "usedgpumemory usedmemory") ? process_["pid"] : "", process_["name"],
                        process_["type"], bytes_in(value));
        } else if (value.ends_with("Active")) {
            out.set(*gpu_, find_column(path, false), value);
        } else {
            path.remove_prefix(path.starts_with("gpupowerreadings") ? 3 : 0);
            const auto* const field = std::ranges::find_if(query_paths, [&](const auto& each) {
                return contains(each.first, path) && is_one_of(path, each.first);
            });
            if (field != query_paths.end()) {
                out.set(*gpu_, field->second, {&value, 1});
            }
        }
    }

    std::optional<Row> gpu_;
    std::vector<std::pair<std::size_t, std::string>> parents_; ///< the indent and path of each
    std::map<std::string, std::string> process_;
    std::string xml_;
    std::size_t depth_ = 0;
};

} // namespace

std::unique_ptr<Format> smi_query_format(Output& out) {
    return std::make_unique<SmiQuery>(out);
}

} // namespace gpuscope::logs
