{
  int cells[8] = {0};
  replaced_at_link(cells, n);
  replaced_at_link(cells, WAY ? m : n);
  note(cells[0] + 7 * cells[7]);
}
