#include "scheduler.h"

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

Coordinate threadIdx, blockIdx, blockDim;

namespace emulator {
namespace {

constexpr int WARP = 32, MAX_THREADS = 1024, COPY_BYTES = 16, DYNAMIC = -1;
constexpr std::size_t STACK_BYTES = 64 << 10, MAX_STATIC_SHARED = 48 << 10;

// A place to go on from. `_longjmp` saves a system call per switch, but the sanitizer cannot follow it.
struct Context {
  ucontext_t start;
  jmp_buf parked;
  bool has_parked = false;
};

__attribute__((noinline)) void switch_context(Context& from, Context& to) {
#ifdef __SANITIZE_ADDRESS__
  swapcontext(&from.start, &to.start);
#else
  from.has_parked = true;
  if (_setjmp(from.parked)) return;
  if (to.has_parked) _longjmp(to.parked, 1);
  setcontext(&to.start);
#endif
}

enum class Status { READY, AT_WARP, AT_BLOCK, DONE };

struct Copy {
  void* target;
  const void* source;
  int group;
};

struct Fiber {
  Context context;
  std::vector<char> stack;
  Status status;
  int line, n_exchanges, n_groups;
  std::deque<Copy> copies;
};

// Order 0 is forward, 1 is backward, and any other is the seed of a shuffle.
class Order {
 public:
  explicit Order(int order) : order_(order), random_(order) {}

  std::vector<int> of(int count) {
    std::vector<int> items(count);
    std::iota(items.begin(), items.end(), 0);
    if (order_ == 1) std::reverse(items.begin(), items.end());
    if (order_ > 1) std::shuffle(items.begin(), items.end(), random_);
    return items;
  }

 private:
  int order_;
  std::minstd_rand random_;
};

Context scheduler;
Fiber fibers[MAX_THREADS];
// Two sets in turn: a lane may send its next message before others have read the last.
Message messages[2][MAX_THREADS];
std::map<int, void*> shared_blocks;
std::size_t dynamic_bytes, static_bytes;
std::string error;
void (*kernel)(void**);
void** arguments;

Fiber& current() { return fibers[threadIdx.x]; }

void park(Status status, int line) {
  current().status = status;
  current().line = line;
  switch_context(current().context, scheduler);
}

// Fibers outlive a launch, because making one is slow.
void serve() {
  while (true) {
    kernel(arguments);
    if (!current().copies.empty()) fail("a thread ended with copies in flight");
    park(Status::DONE, 0);
  }
}

void restart(Fiber& fiber) {
  fiber.stack = std::vector<char>(STACK_BYTES);
  fiber.context.has_parked = false;
  ucontext_t& start = fiber.context.start;
  getcontext(&start);
  start.uc_stack.ss_sp = fiber.stack.data();
  start.uc_stack.ss_size = STACK_BYTES;
  makecontext(&start, serve, 0);
}

// Lets the threads go on if all wait at the same place.
bool release(Fiber* first, int count, Status status) {
  const auto waits = [&](const Fiber& fiber) { return fiber.status == status; };
  const Fiber* waiting = std::find_if(first, first + count, waits);
  if (waiting == first + count) return false;
  const int line = waiting->line;
  for (Fiber* fiber = first; fiber < first + count; ++fiber) {
    if (!waits(*fiber) || fiber->line != line) {
      error = std::string("not all threads reach the ") +
              (status == Status::AT_WARP ? "warp operation" : "barrier") + " on line " + std::to_string(line);
      return false;
    }
    fiber->status = Status::READY;
  }
  return true;
}

// A warp runs as far ahead as it may: warps in step would hide a missing barrier.
void run_warp(int first_thread, const std::vector<int>& lanes) {
  do {
    for (int lane : lanes) {
      threadIdx.x = first_thread + lane;
      if (current().status == Status::READY && error.empty()) switch_context(scheduler, current().context);
    }
  } while (error.empty() && release(fibers + first_thread, WARP, Status::AT_WARP));
}

void run_block(Order& order) {
  for (Fiber* fiber = fibers; fiber < fibers + blockDim.x; ++fiber) {
    if (fiber->stack.empty() || fiber->status != Status::DONE) restart(*fiber);
    fiber->status = Status::READY;
    fiber->n_exchanges = fiber->n_groups = 0;
    fiber->copies.clear();
  }
  do {
    for (int warp : order.of(blockDim.x / WARP)) run_warp(warp * WARP, order.of(WARP));
  } while (error.empty() && release(fibers, blockDim.x, Status::AT_BLOCK));
  for (auto& block : shared_blocks) std::free(block.second);
  shared_blocks.clear();
  static_bytes = 0;
}

}  // namespace

void fail(const char* reason) {
  error = std::string(reason) + " in thread " + std::to_string(threadIdx.x);
  park(Status::READY, 0);
}

void* shared_memory(int declaration, std::size_t n_bytes) {
  void*& block = shared_blocks[declaration];
  if (!block) {
    if (posix_memalign(&block, 16, n_bytes)) std::abort();
    std::memset(block, 0xff, n_bytes);
    if (declaration != DYNAMIC && (static_bytes += n_bytes) > MAX_STATIC_SHARED)
      fail("too much shared memory");
  }
  return block;
}

void* dynamic_shared_memory() { return shared_memory(DYNAMIC, dynamic_bytes); }

void wait_for_block(int line) { park(Status::AT_BLOCK, line); }

const Message* exchange(unsigned mask, const void* message, std::size_t n_bytes, int line) {
  if (mask != 0xffffffffu) fail("a partial warp mask");
  Message* warp = messages[current().n_exchanges++ % 2] + threadIdx.x / WARP * WARP;
  std::memcpy(warp[threadIdx.x % WARP].bytes, message, n_bytes);
  park(Status::AT_WARP, line);
  return warp;
}

void start_copy(void* target, const void* source) {
  if ((std::uintptr_t(target) | std::uintptr_t(source)) % COPY_BYTES) fail("a misaligned copy");
  std::memset(target, 0xff, COPY_BYTES);
  current().copies.push_back({target, source, current().n_groups});
}

void commit_copies() { ++current().n_groups; }

void land_copies(int pending_groups) {
  std::deque<Copy>& copies = current().copies;
  for (; !copies.empty() && copies.front().group < current().n_groups - pending_groups; copies.pop_front()) {
    std::memcpy(copies.front().target, copies.front().source, COPY_BYTES);
  }
}

// Returns null, or what went wrong.
extern "C" const char* launch(void (*entry)(void**), void** values, int n_blocks, int n_threads,
                              int shared_bytes, int order_number) {
  kernel = entry;
  arguments = values;
  blockDim.x = n_threads;
  dynamic_bytes = shared_bytes;
  error.clear();
  Order order(order_number);
  for (int block : order.of(n_blocks)) {
    blockIdx.x = block;
    run_block(order);
    if (!error.empty()) return (error += " of block " + std::to_string(block)).c_str();
  }
  return nullptr;
}

}  // namespace emulator
