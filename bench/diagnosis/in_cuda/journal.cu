// Computes for 15 ms, then for 50 ms writes results and syncs each to storage. The file is in the working directory.
#include "job.cuh"

#include <fcntl.h>
#include <unistd.h>
#include <vector>

constexpr ssize_t entry_bytes = 64 << 10, entries = 4096;

int main() {
    use_blocking_waits();
    const std::vector<char> entry(entry_bytes, 1);
    const int file = open("journal.bin", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    require(file >= 0 && unlink("journal.bin") == 0, "journal.bin");
    compute_for(0);
    ssize_t written = 0;
    work_for(5, [&] {
        compute_for(0.015);
        repeat_for(0.05, [&] {
            require(pwrite(file, entry.data(), entry_bytes, written++ % entries * entry_bytes) == entry_bytes, "write");
            require(fsync(file) == 0, "fsync");
        });
    });
}
