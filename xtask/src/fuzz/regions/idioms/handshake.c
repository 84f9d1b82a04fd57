{
  int value = n, stage = 0, seen = 0, *to_value = &value;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    await_stage(&stage, 1);
    if (WAY == 0)
      value += 5;
    else
      put(to_value, 77);
    enter_stage(&stage, 2);
  } else if (omp_get_num_threads() == 2) {
#pragma omp parallel num_threads(1 + m % 2)
#pragma omp master
    {
      seen = value;
      enter_stage(&stage, 1);
      await_stage(&stage, 2);
      seen = seen * 100 + value;
    }
  }
  note(seen);
}
