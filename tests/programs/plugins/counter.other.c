int counted(void) { return 0; }
