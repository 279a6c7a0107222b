opencl 1
array int a0 = [in 0]
int v0 = in 0
global double x2 m0 = in 2
local short m1 = in 3
global ulong m2 = in 3
global int x2 m3 = choose(compare(short, shr(or(mad_hi(in 1, shuffle(x3, cast(int, convert wrap rtp(short, cast(int, v0))), cast(ulong x4, or(bitselect(cast(int, every(float x4, call plain(call plain(shr(in 2, call plain(choose(mask in 3, bit 1, in 1))))))), or(in 2, convert wrap rtp(short, in 1)), cast(int, v0)), in 2))), cast(int, v0)), in 1), in 2) != or(in 0, 13)), 3, clz(select(compare(ulong, or(in 1, cast(int, a0[in 2])) == select(compare(uchar, in 0 != in 0), sub_sat(in 3, 60), in 3)), cast(int, a0[cast(int, v0)]), bit 29)))
global char m4 = cast(int, v0)
barrier
gsize 2 lsize 2 data small 3
