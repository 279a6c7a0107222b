opencl 1
local int m0 = in 0
struct s0 = (int in 0)
array int a0 = [in 0]
int v0 = in 0
long x3 v1 = mad_hi(cast(int, v0), select(compare(short, xor(cast(int, a0[xor(minus 4, cast(int, v0))]), cast(float x3, ceil(cast(int x3, div(sub(cast(int, v0), bit 1), cast(int, a0[in 3])))))) < bit 4), cast(long x4, shuffle(x4, sub(cast(long, global_size z), 4), xor(sub(cast(int x4, compare(uint, cast(int, a0[clz(cast(int, v0))]) >= cast(int, s0.10))), shuffle2(x3, cast(int, v0), rotate(cast(int, v0), 6), cast(int, v0))), clamp(cast(int, v0), rem(div(shuffle2(x4, cast(int, s0.47), cast(double x4, fma(cast(long x4, shl(rhadd(cast(int, v0), sub(shl(cast(long, global_size x), cast(int, v0)), mul_hi(cast(long, local_size z), cast(int, v0)))), cast(int, a0[minus 9]))), minus 47, cast(long x4, xor(div(bitselect(rem(sub(in 3, in 2), cast(int, v0)), cast(int, a0[in 0]), cast(int, a0[in 0])), div(mul_hi(in 0, in 1), cast(int, v0))), cast(int, v0))))), xor(minus 17, cast(int, m0[cast(int, a0[in 1])]))), xor(max(sub(in 1, in 3), cast(int, v0)), swizzle(x2, const 2,@0))), 13), popcount(cast(ulong, local_size x)))))), mul_hi(cast(int, v0), not(cast(int, v0)))), minus 6)
barrier
gsize 3 lsize 1 data edges 1
