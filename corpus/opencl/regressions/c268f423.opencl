opencl 1
long v0 = add_sat(in 1, in 1)
gsize 11 lsize 1 data edges 0
