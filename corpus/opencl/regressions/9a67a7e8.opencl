opencl 1
long v0 = mad_sat(in 0, in 1, in 0)
gsize 6 lsize 1 data edges 0
