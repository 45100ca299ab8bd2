// Runs a kernel on one CPU thread. Each CUDA thread is a fiber that parks at barriers and warp operations.
#pragma once
#include <cstddef>

struct Coordinate {
  unsigned x;
};
extern Coordinate threadIdx, blockIdx, blockDim;

namespace emulator {

// What one lane shows to its warp.
struct alignas(16) Message {
  unsigned char bytes[48];
};

// Ends the launch with an error.
void fail(const char* reason);

// The block's memory for one declaration. It starts as 0xFF and is a heap block, so the sanitizer guards it.
void* shared_memory(int declaration, std::size_t n_bytes);
void* dynamic_shared_memory();

void wait_for_block(int line);

// Waits for the warp, and returns the messages of its 32 lanes.
const Message* exchange(unsigned mask, const void* message, std::size_t n_bytes, int line);

// An asynchronous copy spoils its target at once, and lands as late as it may.
void start_copy(void* target, const void* source);
void commit_copies();
void land_copies(int pending_groups);

}  // namespace emulator
