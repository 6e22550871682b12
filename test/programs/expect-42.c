// Calls `op`, which the other file of the program defines, and exits with 3 if it does not give 42.
int op(void);

int main(void) { return op() == 42 ? 0 : 3; }
