// Makes a missing barrier show in every run. The linker's --wrap puts this round libomp's entry
// points, so the code that is optimized stays as it is.
//
// Under SKEW=up or SKEW=down, the threads of a team take turns in that order of their numbers, and
// each runs all the way to its next barrier. So of any two threads, each is once as far ahead of
// the other as the program allows. A thread that waits too long for its turn goes on without it,
// since the one before it may be blocked in some other way.
//
// The first thread would then take every `single` and every chunk of a dynamic schedule, and be
// done with them before the others start. So with `,0` or `,1` after the order, a thread that makes
// an even or an odd one of the team's claims lets the others pass before it does that work.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <numeric>
#include <omp.h>
#include <unistd.h>
#include <utility>

namespace {

const int MOST_THREADS = 16, MOST_CAPTURES = 64, PLACES_PER_PHASE = 2 * MOST_THREADS;
const std::chrono::milliseconds PATIENCE(500);

struct Team;

struct Member {
  Team *team;
  int level, size, rank;
  int barriers = 0;
};

struct Team {
  void *body;
  void *captures[MOST_CAPTURES] = {};
  Member *forker;
  bool is_reversed;
  bool takes_turns = true;
  int late_claims;
  std::atomic<int> claims{0};
  // By rank. The thread with the lowest place has the turn.
  int places[MOST_THREADS];
  std::mutex mutex;
  std::condition_variable changed[MOST_THREADS];
};

thread_local Member *current;
int *kept_pointer;

int next_rank(Team &team, int size) {
  return std::min_element(team.places, team.places + size) - team.places;
}

void await_turn(Member &member) {
  Team &team = *member.team;
  std::unique_lock<std::mutex> lock(team.mutex);
  team.changed[member.rank].wait_for(lock, PATIENCE, [&] {
    return !team.takes_turns || next_rank(team, member.size) == member.rank;
  });
}

void end_turn(Member &member, int next_place) {
  Team &team = *member.team;
  std::lock_guard<std::mutex> lock(team.mutex);
  team.places[member.rank] = next_place;
  team.changed[next_rank(team, member.size)].notify_one();
}

// The team of this thread, unless it is in a region whose `if` was false, which does not fork.
Member *innermost() { return current && current->level == omp_get_level() ? current : nullptr; }

// Called with the runtime's answer to whether there is work for this thread.
int after_claim(int has_work) {
  Member *member = innermost();
  if (has_work && member && member->team->claims++ % 2 == member->team->late_claims) {
    end_turn(*member, (member->barriers + 1) * PLACES_PER_PHASE - 1 - member->rank);
    await_turn(*member);
  }
  return has_work;
}

// The C calling conventions of Linux let a function ignore further arguments.
template <size_t... Index>
void call_body(Team &team, int *global_id, int *id, std::index_sequence<Index...>) {
  using Body = void (*)(int *, int *, decltype((void)Index, (void *)nullptr)...);
  reinterpret_cast<Body>(team.body)(global_id, id, team.captures[Index]...);
}

void run_member(int *global_id, int *id, Team *team) {
  int number = omp_get_thread_num(), size = omp_get_num_threads();
  if (size >= MOST_THREADS)
    abort();
  Member member = {team, omp_get_level(), size, team->is_reversed ? size - 1 - number : number};
  Member *outer = std::exchange(current, &member);
  await_turn(member);
  call_body(*team, global_id, id, std::make_index_sequence<MOST_CAPTURES>());
  end_turn(member, INT_MAX);
  current = outer;
}

void prepare(Team &team, void *body) {
  const char *skew = getenv("SKEW");
  team.body = body;
  team.forker = current;
  team.takes_turns = skew;
  team.is_reversed = skew && strstr(skew, "down");
  const char *comma = skew ? strchr(skew, ',') : nullptr;
  team.late_claims = comma ? atoi(comma + 1) : -1;
  std::iota(team.places, team.places + MOST_THREADS, 0);
}

// Lives for as long as its thread is in a barrier.
struct Waiting {
  Member *member = innermost();
  Waiting() {
    if (member)
      end_turn(*member, ++member->barriers * PLACES_PER_PHASE + member->rank);
  }
  ~Waiting() {
    if (member)
      await_turn(*member);
  }
};

} // namespace

extern "C" {

void __real___kmpc_fork_call(void *place, int count, void *body, ...);
void __real___kmpc_fork_call_if(void *place, int count, void *body, int condition, void *capture);
void __real___kmpc_barrier(void *place, int thread);
int __real___kmpc_cancel_barrier(void *place, int thread);
void __real___kmpc_end_reduce(void *place, int thread, void *lock);
void __real___kmpc_copyprivate(void *place, int thread, size_t size, void *data, void *copy,
                               int won);
int __real___kmpc_single(void *place, int thread);

void __wrap___kmpc_fork_call(void *place, int count, void *body, ...) {
  if (count > MOST_CAPTURES)
    abort();
  Team team;
  prepare(team, body);
  va_list captures;
  va_start(captures, body);
  for (int index = 0; index < count; index++)
    team.captures[index] = va_arg(captures, void *);
  va_end(captures);
  __real___kmpc_fork_call(place, 1, reinterpret_cast<void *>(run_member), &team);
}

void __wrap___kmpc_fork_call_if(void *place, int, void *body, int condition, void *capture) {
  Team team;
  prepare(team, body);
  team.captures[0] = capture;
  __real___kmpc_fork_call_if(place, 1, reinterpret_cast<void *>(run_member), condition, &team);
}

void __wrap___kmpc_barrier(void *place, int thread) {
  Waiting waiting;
  __real___kmpc_barrier(place, thread);
}

int __wrap___kmpc_cancel_barrier(void *place, int thread) {
  Waiting waiting;
  return __real___kmpc_cancel_barrier(place, thread);
}

// In teams of up to four, this is the only call of a reduction that waits.
void __wrap___kmpc_end_reduce(void *place, int thread, void *lock) {
  Waiting waiting;
  __real___kmpc_end_reduce(place, thread, lock);
}

void __wrap___kmpc_copyprivate(void *place, int thread, size_t size, void *data, void *copy,
                               int won) {
  Waiting waiting;
  __real___kmpc_copyprivate(place, thread, size, data, copy, won);
}

int __wrap___kmpc_single(void *place, int thread) {
  return after_claim(__real___kmpc_single(place, thread));
}

#define WRAP_DISPATCH(TYPE)                                                                        \
  int __real___kmpc_dispatch_next_##TYPE(void *, int, void *, void *, void *, void *);             \
  int __wrap___kmpc_dispatch_next_##TYPE(void *place, int thread, void *last, void *lower,         \
                                         void *upper, void *stride) {                              \
    return after_claim(                                                                            \
        __real___kmpc_dispatch_next_##TYPE(place, thread, last, lower, upper, stride));            \
  }
WRAP_DISPATCH(4)
WRAP_DISPATCH(4u)
WRAP_DISPATCH(8)
WRAP_DISPATCH(8u)

// For a thread that spins: its team and those round it take turns no more.
void let_others_run() {
  for (Member *member = current; member; member = member->team->forker) {
    std::lock_guard<std::mutex> lock(member->team->mutex);
    member->team->takes_turns = false;
    for (std::condition_variable &changed : member->team->changed)
      changed.notify_one();
  }
  usleep(50);
}

void keep(int *pointer) { kept_pointer = pointer; }
int *kept() { return kept_pointer; }
void replaced_at_link(int *cells, int step) { cells[0] += step + 1; }

} // extern "C"

// Builds with ThreadSanitizer are not wrapped, since the turns would order all accesses.
extern "C" const char *__tsan_default_options() {
  return "ignore_noninstrumented_modules=1 halt_on_error=1 atexit_sleep_ms=0 symbolize=0";
}
