opencl 1
int v0 = abs_diff(in 0, convert sat default(long, const 1))
gsize 3 lsize 1 data edges 0
