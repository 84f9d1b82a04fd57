; What keeps a barrier between accesses to different variables. The name of each function says
; whether all barriers in it and its region go, or all stay.
; RUN: split-file %s %t
; RUN: for passes in 'thinlto-pre-link<O2>' sroa; do \
; RUN:   clang -O2 -fopenmp -S -emit-llvm -Xclang -disable-llvm-passes %t/effects.c -o - \
; RUN:     | opt -S -passes="$passes" | tee %t/out.ll.before \
; RUN:     | attributor --passes barriers - -o %t/out.ll; \
; RUN:   bash %S/Inputs/check_barriers.sh %t/effects.c %t/out.ll; \
; RUN: done

; ThreadSanitizer does not see all that a reduction orders.
; RUN: clang -O2 -fopenmp -fsanitize=thread -S -emit-llvm -Xclang -disable-llvm-passes %t/effects.c -o - \
; RUN:   | opt -S -passes=sroa | attributor --passes barriers - | FileCheck %s
; CHECK-LABEL: define internal void @goes_after_reduction.omp_outlined(
; CHECK-NOT:     ret void
; CHECK:         call void @__kmpc_barrier(

;--- effects.c
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int x, y, z, list[64], *published;
volatile int port;
int own;
#pragma omp threadprivate(own)
omp_lock_t lock;
void unknown(void);

#define PRAGMA(text) _Pragma(#text)
#define ONE PRAGMA(omp single nowait)
#define BARRIER PRAGMA(omp barrier)
#define AROUND(name, before, after) \
  void name(int n) { PRAGMA(omp parallel firstprivate(n)) { before; BARRIER after; } }
#define NOINLINE __attribute__((noinline))

NOINLINE static void set_x(void) { x = 1; }
NOINLINE static void spawn(void) { PRAGMA(omp task) z = 1; }

AROUND(goes_disjoint, ONE x = z, ONE y = z)
AROUND(goes_known_callee, ONE set_x(), ONE y = 1)
AROUND(goes_at_the_end, ONE x = 1, )
AROUND(goes_at_the_start, , unknown())
AROUND(goes_primary_only, PRAGMA(omp master) x = 1, PRAGMA(omp master) y = x)

AROUND(stays_read_after_write, ONE x = 1, ONE y = x)
AROUND(stays_write_after_read, ONE y = x, ONE x = 1)
AROUND(stays_write_after_write, ONE x = 1, ONE x = 2)
AROUND(stays_callee_writes, ONE set_x(), ONE y = x)
AROUND(stays_primary_and_any, PRAGMA(omp master) x = 1, ONE y = x)
AROUND(stays_unknown_before, unknown(), ONE y = 1)
AROUND(stays_unknown_after, ONE x = 1, unknown())
AROUND(stays_output, ONE puts("first"), ONE puts("second"))
AROUND(stays_exit, ONE x = 1, if (n) exit(0))
AROUND(stays_exit_before, ONE if (n) exit(0), ONE y = 1)
AROUND(stays_abort_of_one, if (omp_get_thread_num() == n) abort(), unknown())
AROUND(stays_trap_in_loop, PRAGMA(omp for nowait) for (int i = 0; i < n; i++) if (list[i]) __builtin_trap(), ONE y = 1)
AROUND(stays_stuck_before, ONE if (n) for (;;), ONE y = 1)
AROUND(stays_trap, ONE x = 1, if (n) __builtin_trap())
AROUND(stays_clock, ONE x = 1, ONE y = omp_get_wtime())
AROUND(stays_volatile, ONE x = 1, ONE port = 1)
AROUND(stays_atomic, ONE x = 1, PRAGMA(omp atomic) y++)
AROUND(stays_critical, ONE x = 1, PRAGMA(omp critical) y++)
AROUND(stays_lock, ONE x = 1, omp_set_lock(&lock); omp_unset_lock(&lock))
AROUND(stays_flush, ONE x = 1, PRAGMA(omp flush))
AROUND(stays_task, spawn(), ONE y = 1)
AROUND(stays_task_at_the_end, spawn(), )
AROUND(stays_setter, ONE omp_set_num_teams(2), ONE y = omp_get_max_teams())
AROUND(stays_spinning, unsigned k = n; for (;;) if ((k = k * k + list[k % 64]) == 7) break, ONE y = 1)
AROUND(stays_local_of_task, int local = 0; PRAGMA(omp task shared(local)) z = local++, )
AROUND(stays_cancellation, PRAGMA(omp for nowait) for (int i = 0; i < n; i++) x = 1,
       PRAGMA(omp for) for (int i = 0; i < n; i++) { PRAGMA(omp cancel for) })

// No other code has a copy of this barrier, so no thread can wait for it in an unknown call.
void goes_between_unknown_calls(void) {
#pragma omp parallel
  {
    unknown();
    PRAGMA(omp for reduction(+ : x)) for (int i = 0; i < 64; i++) x += list[i];
    unknown();
  }
}

void goes_after_reduction(int n) {
#pragma omp parallel firstprivate(n)
  {
#pragma omp for reduction(+ : x)
    for (int i = 0; i < n; i++) x += list[i];
    ONE printf("%d\n", x);
  }
}

void stays_after_reduction_without_wait(int n) {
#pragma omp parallel firstprivate(n)
  {
#pragma omp for reduction(+ : x) nowait
    for (int i = 0; i < n; i++) x += list[i];
    BARRIER ONE y = x;
  }
}

void stays_copyin(void) {
#pragma omp parallel copyin(own)
  own++;
}

void stays_first_and_last(int n) {
  int carried = n;
#pragma omp parallel firstprivate(n)
  {
#pragma omp for firstprivate(carried) lastprivate(carried)
    for (int i = 0; i < n; i++) carried += i;
    ONE x = carried;
  }
}

void stays_published_local(void) {
#pragma omp parallel
  {
    int local = 1;
    PRAGMA(omp master) published = &local;
    BARRIER list[omp_get_thread_num()] = *published;
    BARRIER
  }
}

void stays_round_the_loop(int n) {
#pragma omp parallel firstprivate(n)
  for (int round = 0; round < n; round++) {
    ONE x++;
    BARRIER
  }
}

// The first call alone would order nothing, but the other threads wait for it at the second.
void stays_two_calls(void) {
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) {
      BARRIER y = x;
    } else {
      ONE x = 1;
      BARRIER unknown();
    }
  }
}

void stays_own_ticket(void) {
#pragma omp parallel
  {
    int ticket;
    PRAGMA(omp critical) ticket = z++;
    for (int round = 0; round < ticket; round++) { BARRIER }
    unknown();
    for (int round = ticket; round < 64; round++) { BARRIER }
  }
}
