{
  int *published, seen[4] = {0};
#pragma omp parallel
  {
    int number = omp_get_thread_num(), own = n + number, *mine = WAY ? allocate(1) : &own;
    *mine = own + 1;
    if (number == omp_get_num_threads() - 1)
      published = mine;
#pragma omp barrier
    seen[number] = *published;
#pragma omp barrier
    *mine += 10;
#pragma omp barrier
    seen[number] = seen[number] * 3 + *published;
#pragma omp barrier
    *mine = 0;
    if (WAY)
      free(mine);
  }
  note(seen[0] + 7 * seen[1] + 49 * seen[2]);
}
