opencl 1
int v0 = cast(char x2, compare(char, in 0 && 1))
gsize 1 lsize 1 data edges 0
