// `nvidia-smi -q`, which gives one tree of values as indented text, or with -x as XML.

#include <algorithm>
#include <sstream>

#include <boost/property_tree/xml_parser.hpp>

#include "inputs/logs/format.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::size_t most_xml_bytes = std::size_t{16} << 20U;
constexpr std::size_t most_depth = 32;

/// Each query field, and then the paths below a GPU that hold it, as both forms and all drivers have spelled them.
constexpr std::string_view query_paths =
    "name productname,uuid gpuuuid uuid,mig.mode.current migmode/current migmode/currentmig,fan.speed fanspeed,"
    "pstate performancestate,sm utilization/gpu utilization/gpuutil,mem utilization/memory utilization/memoryutil,"
    "enc utilization/encoder utilization/encoderutil,dec utilization/decoder utilization/decoderutil,"
    "memory.total fbmemoryusage/total memoryusage/total,memory.used fbmemoryusage/used memoryusage/used,"
    "memory.free fbmemoryusage/free memoryusage/free,memory.reserved fbmemoryusage/reserved,"
    "gtemp temperature/gpucurrenttemp temperature/gputemp temperature/gpu,"
    "mtemp temperature/memorycurrenttemp temperature/memorytemp,"
    "pwr powerreadings/powerdraw powerreadings/averagepowerdraw powerreadings/instantpowerdraw "
    "powerreadings/instantaneouspowerdraw,power.limit powerreadings/powerlimit powerreadings/currentpowerlimit,"
    "pclk clocks/sm clocks/smclock,mclk clocks/memory clocks/memclock,clocks.max.sm maxclocks/sm maxclocks/smclock";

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
        for (auto at = text.find('<'); at < text.size() - 1 && depth_ <= most_depth; at = text.find('<', at + 1)) {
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
        const std::string name = key_of(text.substr(0, std::min<std::size_t>(colon, 200)));
        const std::string_view value = colon == std::string_view::npos ? "" : trim(text.substr(colon + 3));
        // A job's own lines may come in the middle of a report.
        if (const Cells bus = text.starts_with("GPU ") ? gpu_line.find(text) : Cells(); !bus.empty()) {
            begin_gpu(bus[1]);
        } else if (indent == 0 && is_one_of(name, "timestamp driverversion cudaversion")) {
            end_gpu();
            take_value(name, value);
        } else if (gpu_ && indent > 0 && indent != std::string_view::npos) {
            std::erase_if(parents_, [&](auto& each) { return each.first >= indent || parents_.size() > most_depth; });
            parents_.emplace_back(indent, parents_.empty() ? name : parents_.back().second + "/" + name);
            take_value(parents_.back().second, value);
        }
    }

    void take_xml() {
        boost::property_tree::ptree tree;
        try {
            std::istringstream stream(xml_.substr(0, xml_.rfind("</nvidia_smi_log>")) + "</nvidia_smi_log>");
            boost::property_tree::read_xml(stream, tree);
        } catch (const boost::property_tree::xml_parser_error&) {
            return drop_unfinished();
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
        static constexpr NoteKind broken{"damaged XML document was skipped", "damaged XML documents were skipped"};
        if (depth_ = 0; !std::exchange(xml_, "").empty()) {
            out.notes.count(broken, out.place);
        }
    }

    void begin_gpu(std::string_view bus) {
        end_gpu();
        gpu_ = out.new_row();
        out.set(*gpu_, "pci.bus_id", {&bus, 1});
    }

    void end_gpu() {
        const auto is_given = [](Reading reading) { return reading.reason() != Reason::not_recorded; };
        if (gpu_ && std::ranges::any_of(gpu_->readings.items(), is_given)) {
            out.rows.push_back(std::move(*gpu_));
        }
        gpu_.reset();
        process_.clear();
        parents_.clear();
    }

    void take_value(std::string_view path, std::string_view value) {
        if (!gpu_) {
            out.take_time(path == "timestamp" ? value : "");
            out.info.driver.version = path == "driverversion" ? value.substr(0, 20) : out.info.driver.version;
            out.info.driver.cuda_version = path == "cudaversion" ? value.substr(0, 20) : out.info.driver.cuda_version;
        } else if (path.starts_with("processes") || path.starts_with("computeprocesses")) {
            const std::string_view name = path.substr(path.rfind('/') + 1);
            process_[std::string(is_one_of(name, "pid processid name processname type") ? name : "")] = value;
            const auto part = [&](const char* text, const char* xml) { return process_[text] + process_[xml]; };
            const std::string pid = is_one_of(name, "usedgpumemory usedmemory") ? part("processid", "pid") : "";
            add_process(*gpu_, pid, part("name", "processname"), process_["type"], bytes_in(value));
        } else if (value.ends_with("Active")) {
            out.set(*gpu_, find_column(path, false), value);
        } else {
            path.remove_prefix(path.starts_with("gpupowerreadings") ? 3 : 0);
            static const Cells fields = split(query_paths, ',');
            for (std::string_view paths : fields) {
                if (const auto field = take_word(paths); contains(paths, path) && is_one_of(path, trim(paths))) {
                    out.set(*gpu_, field, {&value, 1});
                }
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

const NewFormat smi_query_format = new_format<SmiQuery>;

} // namespace gpuscope::logs
