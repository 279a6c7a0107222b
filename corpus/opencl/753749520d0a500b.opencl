opencl 1
local int m0 = in 0
int v0 = in 0
array int a0 = [convert wrap default(uchar, convert wrap default(double, cast(long, rotate(cast(double, fmin(cast(long, rem(select(compare(int, const 15 != highest), cast(int, compare(int, rem(in 0, convert sat default(short, convert sat rte(ulong, cast(char x2, call plain(cast(int, every(short x16, cast(long x16, compare(long, cast(int, v0) > join(cast(int, every(uchar x2, rhadd(cast(int, v0), const 10))), cast(int, v0))))))))))) && neg(select(mask cast(int x2, shuffle2(x2, xor(cast(int, every(int x4, in 3)), cast(int, v0)), cast(int, m0[neg(in 0)]), const 43)), neg(every(int x2, in 0)), every(ushort x2, select(mask const 56, bit 14, const 2)))))), cast(int, every(ushort x4, const 2))), clamp(neg(bit 33), cast(int, compare(char, xor(convert sat default(uchar, in 3), mul(in 3, in 0)) >= hadd(cast(int, any(char x2, in 1)), in 0))), in 2))), in 1)), in 1))))]
barrier
gsize 8 lsize 2 data edges 15
