// Runs a kernel. A thread runs until it ends or has to wait for others, and only then keeps a stack of its own.
// Blocks run one after another, except in a cooperative launch, where they take turns.
#include "threads.h"
#include <algorithm>
#include <cstring>
#include <sys/mman.h>

/// Saves this stack in `*from`, and goes on with `to`.
extern "C" void model_switch_stack(void **from, void *to);
asm(R"(
  .text
model_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");

namespace model {
namespace {

constexpr size_t stack_size = 512 << 10;

enum class State { Ready, AtBarrier, InWarp, Ended };

struct Thread {
  State state = State::Ready;
  char *stack = nullptr;
  void *saved = nullptr;
  const void *place = nullptr;
  uint32_t mask = 0;
  uint64_t offer = 0;
  std::shared_ptr<Offers> met = {};
};

struct Block {
  Dim index;
  std::vector<Thread> threads;
  /// Its shared variables, while another block has its turn.
  std::vector<char> shared;
};

auto &spare_stacks = *new std::vector<char *>;

/// The kernel that is running. The model's lock allows only one.
struct Running {
  const Simulation &simulation;
  const Launch &launch;
  void **arguments;
  Block *block = nullptr;
  Thread *thread = nullptr;
  void *scheduler = nullptr;
  uint32_t workspace[2] = {};
  /// The allocations that were touched last.
  Allocation recent[4] = {};
  unsigned next_recent = 0;
} *running;

Dim index_in(Dim size, size_t number) {
  return {unsigned(number % size.x), unsigned(number / size.x % size.y), unsigned(number / size.x / size.y)};
}

unsigned current_number() { return running->thread - running->block->threads.data(); }

void suspend(State state) {
  running->thread->state = state;
  model_switch_stack(&running->thread->saved, running->scheduler);
}

void run_thread() {
  running->simulation.kernel->run(running->arguments);
  suspend(State::Ended);
}

void give_stack(Thread &thread) {
  if (spare_stacks.empty()) {
    void *stack = mmap(nullptr, stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(stack != MAP_FAILED, "cannot allocate a thread's stack");
    spare_stacks.push_back(static_cast<char *>(stack));
  }
  thread.stack = spare_stacks.back();
  spare_stacks.pop_back();
  // Six registers, the address to return to, and a slot that keeps the alignment.
  auto *frame = reinterpret_cast<void **>(thread.stack + stack_size) - 8;
  frame[6] = reinterpret_cast<void *>(run_thread);
  thread.saved = frame;
}

void resume(Thread &thread) {
  if (!thread.stack)
    give_stack(thread);
  running->thread = &thread;
  static_cast<Registers *>(running->simulation.registers)->thread = index_in(running->launch.block, current_number());
  model_switch_stack(&running->scheduler, thread.saved);
  if (thread.state == State::Ended)
    spare_stacks.push_back(thread.stack);
}

/// Releases the threads that `is_party` picks, if they all wait as `first` does.
template <class Predicate> bool release(std::span<Thread> threads, const Thread &first, Predicate is_party) {
  auto is_expected = [&](size_t index) { return is_party(index) && threads[index].state != State::Ended; };
  for (size_t index = 0; index < threads.size(); index++) {
    const Thread &other = threads[index];
    if (is_expected(index) && (other.state != first.state || other.place != first.place || other.mask != first.mask))
      return false;
  }
  auto offers = std::make_shared<Offers>(std::max<size_t>(threads.size(), warp_size));
  for (size_t index = 0; index < threads.size(); index++) {
    if (!is_expected(index))
      continue;
    (*offers)[index] = threads[index].offer;
    threads[index].met = offers;
    threads[index].state = State::Ready;
  }
  return true;
}

std::span<Thread> warp_of(Block &block, size_t number) {
  size_t first = number - number % warp_size;
  return std::span(block.threads).subspan(first, std::min<size_t>(warp_size, block.threads.size() - first));
}

/// Runs each thread that can run once. Returns whether all have ended.
bool take_turn(Block &block) {
  for (Thread &thread : block.threads)
    if (thread.state == State::Ready)
      resume(thread);
  for (size_t number = 0; number < block.threads.size(); number++)
    if (Thread &thread = block.threads[number]; thread.state == State::InWarp)
      release(warp_of(block, number), thread, [mask = thread.mask](size_t lane) { return mask >> lane & 1; });

  auto find = [&](State state) { return std::ranges::find(block.threads, state, &Thread::state); };
  auto none = block.threads.end();
  if (find(State::Ready) != none)
    return false;
  const char *name = running->simulation.name.c_str();
  REQUIRE(find(State::InWarp) == none, "%s: lanes of a warp wait for others that never come", name);
  auto first = find(State::AtBarrier);
  if (first == none)
    return true;
  REQUIRE(release(block.threads, *first, [](size_t) { return true; }), "%s: threads wait at different barriers", name);
  return false;
}

size_t size_of(const SimulatedVariable &variable) { return variable.size ? variable.size : running->launch.shared; }

/// Moves the shared variables to or from the block's own copy, which starts as rubbish.
void exchange_shared(Block &block, bool is_leaving) {
  size_t offset = 0;
  for (const SimulatedVariable &variable : running->simulation.shared) {
    size_t size = size_of(variable);
    block.shared.resize(std::max(block.shared.size(), offset + size), char(0xCD));
    char *own = block.shared.data() + offset;
    memcpy(is_leaving ? own : variable.start, is_leaving ? variable.start : own, size);
    offset += size;
  }
}

void run_together(std::vector<Block> &blocks) {
  bool takes_turns = blocks.size() > 1;
  for (size_t left = blocks.size(); left;) {
    left = 0;
    for (Block &block : blocks) {
      running->block = &block;
      static_cast<Registers *>(running->simulation.registers)->block = block.index;
      exchange_shared(block, false);
      bool has_ended;
      do
        has_ended = take_turn(block);
      while (!has_ended && !takes_turns);
      left += !has_ended;
      if (takes_turns)
        exchange_shared(block, true);
    }
  }
}

const Offers &wait(State state, const void *place, uint32_t mask, uint64_t offer) {
  Thread &thread = *running->thread;
  thread.place = place;
  thread.mask = mask;
  thread.offer = offer;
  suspend(state);
  return *thread.met;
}

std::optional<Allocation> reachable_at(const void *address) {
  for (const auto *list : {&running->simulation.variables, &running->simulation.shared})
    for (const SimulatedVariable &variable : *list)
      if (Allocation whole{variable.start, size_of(variable), Memory::Device}; whole.holds(address, 1))
        return whole;
  Allocation workspace{reinterpret_cast<char *>(running->workspace), sizeof running->workspace, Memory::Device};
  return workspace.holds(address, 1) ? workspace : allocation_at(address);
}

} // namespace

void run_kernel(const Simulation &simulation, const Launch &launch, void **arguments) {
  DeviceAccess access;
  Running state{simulation, launch, arguments};
  running = &state;
  auto &registers = *static_cast<Registers *>(simulation.registers);
  registers.block_size = launch.block;
  registers.grid_size = launch.grid;
  std::vector<Block> blocks;
  for (size_t number = 0; number < launch.grid.count(); number++) {
    blocks.push_back({index_in(launch.grid, number), std::vector<Thread>(launch.block.count()), {}});
    if (launch.is_cooperative && number + 1 < launch.grid.count())
      continue;
    run_together(blocks);
    blocks.clear();
  }
  running = nullptr;
}

unsigned current_lane() { return current_number() % warp_size; }

uint32_t live_lanes() {
  uint32_t lanes = 0, bit = 1;
  for (Thread &thread : warp_of(*running->block, current_number()))
    lanes |= thread.state == State::Ended ? 0 : bit, bit <<= 1;
  return lanes;
}

const Offers &meet_block(const void *place, uint64_t offer) { return wait(State::AtBarrier, place, 0, offer); }

const Offers &meet_warp(const char *instruction, uint32_t mask, uint64_t offer) {
  REQUIRE(mask >> current_lane() & 1, "%s: a lane is not in the mask of its %s", running->simulation.name.c_str(),
          instruction);
  return wait(State::InWarp, instruction, mask, offer);
}

void give_way() { suspend(State::Ready); }

void *grid_workspace() { return running->launch.is_cooperative ? running->workspace : nullptr; }

void check_access(const void *address, size_t size) {
  for (const Allocation &allocation : running->recent)
    if (allocation.holds(address, size))
      return;
  if (!size || Allocation{running->thread->stack, stack_size, Memory::Device}.holds(address, size))
    return;
  std::optional<Allocation> allocation = reachable_at(address);
  REQUIRE(allocation && allocation->holds(address, size), "%s touches %p, which is not in the device's memory",
          running->simulation.name.c_str(), address);
  running->recent[running->next_recent++ % std::size(running->recent)] = *allocation;
}

} // namespace model
