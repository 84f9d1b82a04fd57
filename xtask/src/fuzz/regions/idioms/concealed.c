{
  int *known = allocate(64), *other = allocate(64);
  int *unknown = (int *)conceal((unsigned long)(WAY && m > 2 ? other : known));
  fill(known, 1);
  fill(other, 2);
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; i++) {
    int before = known[i];
    unknown[i] = before + m;
    known[i] += 2 * before;
  }
  show(known);
  show(other);
  free(known);
  free(other);
}
