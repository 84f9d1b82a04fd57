{
  int ends[3] = {n, WAY ? n : m, n / 2}, end = m, cells[64] = {0};
#pragma omp parallel
  for (int round = 0; round < m + 2; round++) {
#pragma omp for schedule(static)
    for (int i = 0; i < end; i++)
      cells[i] = cells[i] * 3 + round;
#pragma omp single
    end = ends[round % 3];
  }
  show(cells);
}
