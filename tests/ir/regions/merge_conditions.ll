; What lets regions share a team, and what keeps them apart. A function named `apart_*` has a near
; miss. Neither -g nor the shape of the IR changes a decision.
; RUN: split-file %s %t
; RUN: for passes in 'thinlto-pre-link<O2>' sroa; do for debug in -g0 -g; do \
; RUN:   clang -O2 $debug -fopenmp -S -emit-llvm -Xclang -disable-llvm-passes %t/conditions.c -o - \
; RUN:     | opt -S -passes="$passes" -openmp-opt-disable \
; RUN:     | attributor --passes merge-regions --remarks - -o %t/out.ll 2> %t/remarks; \
; RUN:   FileCheck %s --input-file %t/remarks; \
; RUN:   not grep -E 'regions-merged.: in @apart|not-merged.: in @rounds' %t/remarks; \
; RUN: done; done

;--- conditions.c
#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int a[64], b[64], x, y;
double real[64];
volatile int port;
_Thread_local int own;
void unknown(void);

#define PRAGMA(text) _Pragma(#text)
#define LOOP(clauses, code) PRAGMA(omp parallel for clauses) for (int i = 0; i < 64; i++) { code; }
#define FILL(clauses) LOOP(clauses, a[i] = i)
#define MIRROR(clauses) LOOP(clauses, b[i] = a[63 - i])
#define BETWEEN(name, code) void name(int n) { FILL() code; MIRROR() }
#define FIRST(name, clauses, code) void name(int n) { LOOP(clauses, code) MIRROR() }

// CHECK-DAG: in @adjacent: 2 regions share one team
BETWEEN(adjacent, )
// CHECK-DAG: in @unrelated_memory: 2 regions share one team
BETWEEN(unrelated_memory, x = y + n)
// CHECK-DAG: in @reads_result: 2 regions share one team
BETWEEN(reads_result, x = a[5])
// CHECK-DAG: in @apart_both_sides: {{.*}} shares memory with the regions on both sides
BETWEEN(apart_both_sides, a[0] = 5)
// CHECK-DAG: in @apart_level: {{.*}} a call of omp_get_level
BETWEEN(apart_level, x = omp_get_level())
// CHECK-DAG: in @apart_exit: {{.*}} because of {{a call of exit|a path}}
BETWEEN(apart_exit, if (n) exit(1))
// CHECK-DAG: in @apart_volatile: {{.*}} a team cannot repeat
BETWEEN(apart_volatile, port = 1)
// CHECK-DAG: in @apart_atomic: {{.*}} a team cannot repeat
BETWEEN(apart_atomic, __atomic_fetch_add(&x, 1, __ATOMIC_RELAXED))
// CHECK-DAG: in @apart_thread_local: {{.*}} thread-local data
BETWEEN(apart_thread_local, x = own)
// CHECK-DAG: in @apart_errno: {{.*}} thread-local data
void apart_errno(void) { int *error = &errno; *error = 0; FILL() x = *error; MIRROR() }
// CHECK-DAG: in @apart_serial_loop: {{.*}} a serial loop
BETWEEN(apart_serial_loop, do n = n & 1 ? 3 * n + 1 : n / 2; while (n > 1); x = n)

// CHECK-DAG: in @same_clauses: 2 regions share one team
void same_clauses(int n) { FILL(num_threads(n) proc_bind(close)) MIRROR(proc_bind(close) num_threads(n)) }
// CHECK-DAG: in @apart_sizes: {{.*}} clauses that may differ
void apart_sizes(int n) { FILL(num_threads(n)) MIRROR(num_threads(n + 1)) }
// CHECK-DAG: in @apart_bindings: {{.*}} clauses that may differ
FIRST(apart_bindings, proc_bind(spread), a[i] = i)

// CHECK-DAG: in @reduction: 2 regions share one team
FIRST(reduction, reduction(+ : x) schedule(dynamic), x += i)
// CHECK-DAG: in @tasks: 2 regions share one team
FIRST(tasks, , if (i == 0) PRAGMA(omp task) x = 1)
// CHECK-DAG: in @prints: 2 regions share one team
FIRST(prints, ordered, PRAGMA(omp ordered) printf("%d\n", i))
// CHECK-DAG: in @aborts: 2 regions share one team
FIRST(aborts, , if (a[i]) { unknown(); abort(); })
// CHECK-DAG: in @unknown_last: 2 regions share one team
void unknown_last(void) { FILL() LOOP(, unknown()) }
// CHECK-DAG: in @apart_unknown: {{.*}} may cancel, fork, or change a setting
FIRST(apart_unknown, , unknown())
// CHECK-DAG: in @apart_setter: {{.*}} may cancel, fork, or change a setting
FIRST(apart_setter, , omp_set_dynamic(1))
// CHECK-DAG: in @apart_nested: {{.*}} may cancel, fork, or change a setting
FIRST(apart_nested, , PRAGMA(omp parallel) PRAGMA(omp master) a[i] = i)
// CHECK-DAG: in @apart_cancel: {{.*}} may cancel, fork, or change a setting
void apart_cancel(int n) { PRAGMA(omp parallel) { PRAGMA(omp cancel parallel if (n)) } MIRROR() }
// CHECK-DAG: in @apart_division: {{.*}} a team cannot repeat
void apart_division(int n) { LOOP(, if (a[i]) exit(0)) x = 60 / n; MIRROR() }
// CHECK-DAG: in @apart_hangs: {{.*}} a team cannot repeat
void apart_hangs(int n) { LOOP(, if (a[i]) for (;;)) x = 60 / n; MIRROR() }

// CHECK-DAG: in @rounds: the region keeps its team for all iterations
void rounds(int n) { do LOOP(, a[i] += i) while (--n); }
// CHECK-DAG: in @apart_may_skip: {{.*}} because of {{.*may run none|a serial loop}}
void apart_may_skip(int n) { do { if (n % 3) LOOP(, a[i] += i) } while (--n); }
// CHECK-DAG: in @apart_size_changes: {{.*}} clauses that may differ
void apart_size_changes(int n) { do LOOP(num_threads(n), a[i] += i) while (--n); }

// CHECK-DAG: in @floats: 2 regions share one team
void floats(void) { FILL() real[0] = real[1] / real[2]; MIRROR() }
#pragma clang fp contract(fast)
// CHECK-DAG: in @contracts_before: 2 regions share one team
void contracts_before(double u, double v) { FILL() real[0] = u * v + 1; MIRROR() }
// CHECK-DAG: in @apart_contracts: {{.*}} may round differently
void apart_contracts(double u) { FILL() real[0] = u * real[1] + 1; MIRROR() }
