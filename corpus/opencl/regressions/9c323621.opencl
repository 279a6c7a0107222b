opencl 1
int x2 v0 = cast(char x2, compare(char, in 0 && cast(int, in 0)))
gsize 3 lsize 1 data edges 0
