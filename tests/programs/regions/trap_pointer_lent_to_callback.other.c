void visit(int *data, int count, void (*callback)(int *, int)) { callback(data, count); }
