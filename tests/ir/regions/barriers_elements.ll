; Barriers between loops over one array, as clang's IR is after LLVM's inliner. Each region has one
; barrier, and the name of its function says whether that goes.
; RUN: split-file %s %t
; RUN: for debug in -g0 -g; do \
; RUN:   clang -O2 $debug -fopenmp -S -emit-llvm -Xclang -disable-llvm-passes %t/loops.c -o - \
; RUN:     | opt -S -passes='thinlto-pre-link<O2>' | tee %t/out.ll.before \
; RUN:     | attributor --passes barriers - -o %t/out.ll; \
; RUN:   bash %S/Inputs/check_barriers.sh %t/loops.c %t/out.ll; \
; RUN: done

;--- loops.c
#include <math.h>
#include <omp.h>
#include <stddef.h>

double a[4096], b[4096], c[4096], grid[64][64], cube[16][16][16], *heap;
struct { double x, y; } points[64];
int where[4096], shift;

#define PRAGMA(text) _Pragma(#text)
#define PAIR(name, first_clause, first, second_clause, second) \
  void name(int n, int m, size_t size, double *p) {            \
    PRAGMA(omp parallel firstprivate(n, m, size, p)) {         \
      PRAGMA(omp for first_clause) first;                      \
      PRAGMA(omp for nowait second_clause) second;             \
    }                                                          \
  }
#define STATIC(name, first, second) PAIR(name, schedule(static), first, schedule(static), second)
#define I for (int i = 0; i < n; i++)
#define J for (int j = 0; j < m; j++)

STATIC(goes_same_index, I a[i] = i, I b[i] = sqrt(a[i]))
STATIC(goes_same_offset, I a[i + m] = i, I a[i + m] += 1)
STATIC(goes_pointer, I p[i] = i, I p[i] += 1)
STATIC(goes_fields, I points[i].x = i, I points[i].y = points[i].x)
STATIC(goes_pairs, I a[2 * i] = a[2 * i + 1] = i, I b[i] = a[2 * i] + a[2 * i + 1])
STATIC(goes_backwards, I a[n - i] = i, I b[i] = a[n - i])
STATIC(goes_zeroed, I a[i] = 0, I a[i] += b[i] * i)
STATIC(goes_size_t, for (size_t i = 0; i < size; i++) a[i] = i, for (size_t i = 0; i < size; i++) a[i] *= 2)
STATIC(goes_unsigned, for (unsigned i = 0; i < 99; i++) a[i] = i, for (unsigned i = 0; i < 99; i++) a[i] *= 2)
STATIC(goes_rows, I for (int j = 0; j < 64; j++) grid[i][j] = j, I for (int j = 1; j < 64; j++) b[i] += grid[i][j - 1])
STATIC(goes_flat_rows, I J p[i * m + j] = j, I for (int j = 1; j < m; j++) p[i * m + j] += p[i * m + j - 1])
STATIC(goes_planes, I for (int j = 0; j < 16; j++) for (int k = 0; k < 16; k++) cube[i][j][k] = j,
       I for (int k = 0; k < 16; k++) for (int j = 15; j > 0; j--) b[i] += cube[i][j][k])
STATIC(goes_bound_in_memory, for (int i = 0; i < shift; i++) a[i] = i, for (int i = 0; i < shift; i++) a[i] *= 2)
PAIR(goes_chunks, schedule(static, 4), I a[i] = i, schedule(static, 4), I b[i] = a[i] + 1)
PAIR(goes_other_arrays, schedule(dynamic), I a[i] = c[i + 1], schedule(guided), I b[i] = c[i])

STATIC(stays_next_element, I a[i] = i, I b[i] = a[i + 1])
STATIC(stays_overwritten_input, I b[i] = a[i + 1] + 1, I a[i] = i)
STATIC(stays_unknown_offset, I a[i] = i, I b[i] = a[i + m])
STATIC(stays_other_stride, I a[i] = i, I b[i] = a[2 * i])
STATIC(stays_stride_may_be_zero, I a[i * m] = i, I b[i] = a[i * m])
STATIC(stays_not_injective, I a[i / 2] = i, I b[i] = a[i / 2])
STATIC(stays_narrow_index, I a[(unsigned char)i] = i, I b[i] = a[(unsigned char)i])
STATIC(stays_wrapping_product, I a[i * 0x80000000u] = i, I b[i] = a[i * 0x80000000u])
STATIC(stays_clamped_index, I a[i < n - 1 ? i : n - 1] = i, I b[i] = a[i + 1 < n - 1 ? i + 1 : n - 1])
STATIC(stays_indirect, I a[where[i]] = i, I b[i] = a[where[i]])
STATIC(stays_other_bound, I a[i] = i, for (int i = 0; i < m; i++) b[i] = a[i] + 1)
STATIC(stays_other_start, I a[i] = i, for (int i = 1; i <= n; i++) b[i] = a[i] + 1)
STATIC(stays_wider_access, I where[i] = i, I b[i] = *(char *)&where[i] + ((char *)&where[i])[4])
STATIC(stays_long_rows, I for (int j = 0; j < 64; j++) a[i * 64 + j] = j, I for (int j = 0; j <= 64; j++) b[i] += a[i * 64 + j])
STATIC(stays_unknown_rows, I J a[i * 64 + j] = j, I J b[i] += a[i * 64 + j])
STATIC(stays_long_flat_rows, I J p[i * m + j] = j, I J p[i * m + j] += p[i * m + j + 1])
STATIC(stays_transposed, I for (int j = 0; j < 64; j++) grid[i][j] = j, I for (int j = 0; j < 64; j++) b[i] += grid[j][i])
STATIC(stays_may_overlap, I p[i] = i, I heap[i] += 1)
STATIC(stays_own_offset, I a[i + omp_get_thread_num()] = i, I b[i] = a[i + omp_get_thread_num()] + 1)
PAIR(stays_other_chunk, schedule(static, 4), I a[i] = i, schedule(static, 2), I b[i] = a[i] + 1)
PAIR(stays_one_chunked, schedule(static), I a[i] = i, schedule(static, 1), I b[i] = a[i] + 1)
PAIR(stays_chunks_shifted, schedule(static, 4), I a[i] = i, schedule(static, 4), I b[i] = a[i + 1] + 1)
PAIR(stays_dynamic, schedule(dynamic), I a[i] = i, schedule(dynamic), I b[i] = a[i] + 1)
PAIR(stays_runtime, schedule(runtime), I a[i] = i, schedule(runtime), I b[i] = a[i] + 1)

void goes_thread_number(void) {
#pragma omp parallel
  {
    a[omp_get_thread_num()] = 1;
#pragma omp barrier
    a[omp_get_thread_num()] += 1;
  }
}

void stays_neighbour(void) {
#pragma omp parallel
  {
    a[omp_get_thread_num()] = 1;
#pragma omp barrier
    b[omp_get_thread_num()] = a[omp_get_thread_num() + 1];
  }
}

void goes_in_every_round(int n) {
#pragma omp parallel firstprivate(n)
  for (int round = 0; round < n; round++) {
#pragma omp for
    I a[i] += round;
  }
}

void stays_offset_moves(int n) {
#pragma omp parallel firstprivate(n)
  for (int round = 0; round < n; round++) {
#pragma omp for
    I a[i + round] += 1;
  }
}

void stays_bound_moves(int n) {
#pragma omp parallel firstprivate(n)
  for (int round = 0; round < n; round++) {
#pragma omp for
    for (int i = 0; i < round; i++) a[i] += 1;
  }
}

void stays_private_offset(int n) {
#pragma omp parallel firstprivate(n)
  {
    int offset = where[omp_get_thread_num()];
#pragma omp for
    I a[i + offset] = i;
#pragma omp for nowait
    I b[i] = a[i + offset] + 1;
  }
}
