void meet(void);

void meet_if(int condition) {
  if (condition) meet();
}
