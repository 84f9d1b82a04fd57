{
  int shared = m, seen[4] = {0};
#pragma omp parallel
  {
    int own, number = omp_get_thread_num();
#pragma omp single copyprivate(own)
    own = shared += n;
    seen[number] = own + shared;
#pragma omp barrier
#pragma omp for schedule(static) firstprivate(shared) lastprivate(shared)
    for (int i = 0; i < n; i++)
      shared += WAY ? i : 1;
    seen[number] += shared;
  }
  note(seen[0] + 7 * seen[1] + 49 * seen[2]);
}
