// "flat" is one variable, which printf needs in constant memory and `first` in any other.
int printf(const char *, ...);
__attribute__((noinline)) int first(const char *s) { return *s; }
void k(int *out) { printf("%s %d %s\n", "flat", *out = first("flat"), "code"); }
