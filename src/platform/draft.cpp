#include "platform/draft.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/environment.hpp"

namespace gpuscope {
namespace {

tl::unexpected<Failure> cannot_write(const std::string& path, int error) {
    if (error == EEXIST) {
        return fail(formatted("{} exists.", path), "Choose another name, or overwrite it with --force.");
    }
    return write_failure(path, error_text(error),
                         "Give -o a file in a folder that exists, has free space, and that you may write to.");
}

/// SQLite would play a journal that another file left behind into ours.
std::string journal_of(const std::string& path) {
    return path + "-journal";
}

} // namespace

tl::unexpected<Failure> write_failure(std::string_view path, std::string_view cause, std::string remedy) {
    return fail(formatted("{} cannot be written: {}.", path, cause), std::move(remedy));
}

Result<Draft> Draft::create(const std::string& path, IfExists if_exists) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0) {
        if (!S_ISREG(status.st_mode)) {
            return fail(formatted("{} is not a regular file.", path), "Give -o the name of a file.");
        }
        if (if_exists == IfExists::refuse) {
            return cannot_write(path, EEXIST);
        }
    }
    std::string temporary = path.substr(0, path.rfind('/') + 1) + ".gpuscope-draft-XXXXXX";
    Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
    if (!file.valid()) {
        return cannot_write(path, errno);
    }
    return Draft(path, if_exists, std::move(temporary), std::move(file));
}

Draft::~Draft() {
    if (!temporary_.empty()) {
        unlink(temporary_.c_str());
    }
}

int Draft::claim(const std::string& name) const {
    if (if_exists_ == IfExists::replace) {
        unlink(journal_of(name).c_str());
    } else if (exists(journal_of(name))) {
        return EEXIST;
    } else if (link(temporary_.c_str(), name.c_str()) == 0) { // It fails if the name is taken, on NFS too.
        unlink(temporary_.c_str());
        return 0;
    } else if (errno == EEXIST ||
               // A file system without hard links: the name is reserved first.
               !Descriptor(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)).valid()) {
        return errno;
    }
    return std::rename(temporary_.c_str(), name.c_str()) == 0 ? 0 : errno;
}

Result<std::string> Draft::publish() {
    std::string name = path_;
    int error = claim(name);
    for (int number = 2; error == EEXIST && if_exists_ == IfExists::next_free; ++number) {
        name = with_infix(path_, formatted("-{}", number));
        error = claim(name);
    }
    if (error != 0) {
        return cannot_write(name, error);
    }
    temporary_.clear();
    return name;
}

std::string with_infix(const std::string& path, const std::string& infix) {
    const std::string_view name = base_name(path);
    const std::size_t dot = name.rfind('.');
    const std::size_t ending = dot == std::string_view::npos || dot == 0 ? 0 : name.size() - dot;
    return std::string(path).insert(path.size() - ending, infix);
}

std::string temporary_name(const std::string& name) {
    const std::string folder = environment_variable("TMPDIR").value_or("");
    return (folder.empty() ? "/tmp" : folder) + "/" + name;
}

} // namespace gpuscope
