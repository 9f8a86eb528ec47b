#pragma once

#include <cstdint>

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

// What traced_job.cpp does in place of real work.

namespace fake {

/// On CUPTI's clock.
std::uint64_t timestamp();
/// Gives CUPTI a record, if its kind is enabled.
void record(const void* activity, std::size_t size);
/// A driver call that takes so long, with its callbacks and its record.
void call(CUpti_CallbackId id, void* arguments = nullptr, int milliseconds = 0);
/// A call of the runtime, which makes a driver call. Returns its correlation id.
std::uint32_t runtime_call(CUpti_CallbackId id, CUpti_CallbackId driver_id, int milliseconds = 0,
                           std::uint32_t result = 0);
/// While it holds, buffers stay out as if a kernel in them had not ended.
void hold(bool holds);
void drop(std::size_t records);
/// Adds a record that cannot be read.
void spoil();
bool records_kernels();
/// Piles up records until it is denied a buffer, which makes it return true, or until they are flushed by force.
bool overflow();
unsigned context_flags();

} // namespace fake

// Whole calls with their work on the GPU, for jobs whose stacks are tested. Python calls them through ctypes.
extern "C" {
/// A launch of a kernel, or of a graph with so many of them. The name must last.
void fake_launch(const char* kernel, int nodes, int microseconds);
void fake_launch_on_thread(const char* kernel);
void fake_fill();
void fake_synchronize(int milliseconds);
void fake_allocate(int milliseconds);
}
