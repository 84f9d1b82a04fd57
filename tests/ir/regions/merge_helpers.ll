; A helper is inlined only where its region then shares a team.
; RUN: split-file %s %t
; RUN: for debug in -g0 -g; do \
; RUN:   clang -O2 $debug -fopenmp -S -emit-llvm -Xclang -disable-llvm-passes %t/helpers.c -o - \
; RUN:     | opt -S -passes=sroa | attributor - | FileCheck %s; \
; RUN: done

;--- helpers.c
int cells[64];
void unknown(void);

#define ADD _Pragma("omp parallel for") for (int i = 0; i < 64; i++) cells[i] += n;
void add(int n) { ADD }
void add_twice(int n) { add(n); add(n + 1); }
__attribute__((noinline)) void add_apart(int n) { ADD }
__attribute__((weak)) void add_weakly(int n) { ADD }
void add_and_call(int n) { ADD unknown(); }

// CHECK-LABEL: define {{.*}} @two_levels(
// CHECK-NOT:     call {{.*}} @add
// CHECK:         @__kmpc_fork_call({{.*}} ptr @two_levels.omp_merged
// CHECK-NOT:     call {{.*}} @{{add|__kmpc_fork_call}}
// CHECK:         ret void
void two_levels(int n) { add_twice(n); add(3); }

// CHECK-LABEL: define {{.*}} @no_neighbour(
// CHECK-COUNT-2: call void @add(
void no_neighbour(int n) { add(n); unknown(); add(n); }

// CHECK-LABEL: define {{.*}} @not_to_be_inlined(
// CHECK-COUNT-2: call void @add_apart(
void not_to_be_inlined(int n) { add_apart(n); add_apart(n); }

// CHECK-LABEL: define {{.*}} @replaceable(
// CHECK-COUNT-2: call void @add_weakly(
void replaceable(int n) { add_weakly(n); add_weakly(n); }

// CHECK-LABEL: define {{.*}} @blocked_inside(
// CHECK-COUNT-2: call void @add_and_call(
void blocked_inside(int n) { add_and_call(n); add_and_call(n); }
