opencl 1
int v0 = in 0
array int x3 a0 = [bit 4]
local int m2 = cast(int x4, cast(long x4, compare(long, sub_sat(and(convert sat rtp(uchar, xor(cast(int, v0), cast(uint x4, mul24(const 2, convert sat default(float, convert sat rtp(long, in 2)))))), cast(int x4, compare(uint, cast(int, v0) <= cast(int, v0)))), const 1) >= even(const 38))))
int v1 = m2[cast(int, m2[cast(int, v0)])]
local ulong x2 m0 = and(join(cast(double, fma(fma(cast(int, m2[in 1]), cast(int, v1), cast(int, every(ulong x2, in 3))), cast(int, v1), cast(long, and(cast(int, compare(long, in 2 <= in 3)), sub_sat(bit 0, in 1))))), choose(compare(char, choose(mask 2, in 1, in 1) || in 1), convert wrap rtp(long, convert sat rtz(uint, in 1)), cast(int, v1))), add(rhadd(in 0, in 1), in 1))
barrier
gsize 2 lsize 2 data edges 15
