{
  struct tally {
    int cell, *place;
  } sum = {m, &sum.cell};
#pragma omp declare reduction(add : struct tally : *omp_out.place += WAY ? *omp_in.place : omp_in.cell) \
    initializer(omp_priv = {0, &omp_priv.cell})
#pragma omp parallel for reduction(add : sum)
  for (int i = 0; i < n; i++)
    *sum.place += i;
  note(sum.cell);
}
