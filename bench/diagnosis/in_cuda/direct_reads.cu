// Reads scattered records past the page cache for 60 ms, then computes for 10 ms. The file is in the working directory.
#include "job.cuh"

#include <cstring>
#include <fcntl.h>
#include <random>
#include <unistd.h>

constexpr ssize_t record_bytes = 1 << 20, records = 256;

int main() {
    use_blocking_waits();
    char* record = static_cast<char*>(std::aligned_alloc(4096, record_bytes));
    std::memset(record, 1, record_bytes);
    const int file = open("records.bin", O_RDWR | O_CREAT | O_TRUNC | O_DIRECT, 0600);
    require(file >= 0 && unlink("records.bin") == 0, "records.bin");
    for (int i = 0; i < records; ++i) {
        require(write(file, record, record_bytes) == record_bytes, "write");
    }
    require(fsync(file) == 0, "fsync");
    compute_for(0);
    std::mt19937 random;
    work_for(5, [&] {
        repeat_for(0.06, [&] {
            require(pread(file, record, record_bytes, random() % records * record_bytes) == record_bytes, "read");
        });
        compute_for(0.01);
    });
}
