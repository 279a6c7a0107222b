opencl 1
local int m0 = in 0
int v0 = in 0
struct s2 = (long rhadd(cast(long x2, shuffle2(x4, add(mad_hi(in 0, cast(long, global_id z), shl(hadd(69, bit 2), cast(int, v0))), shl(1, cast(long, local_size x))), in 2, max(min(in 1, shl(in 2, in 0)), cast(int, v0)))), cast(double, fmax(in 2, cast(long, shr(in 1, in 1))))), uint cast(int, m0[mul_hi(in 2, in 3)]))
struct s0 = (char in 2)
ulong v1 = convert sat rtz(double, cast(int, v0))
short v2 = cast(ulong x3, max(cast(double x3, fma(cast(ulong, v1), convert sat default(uint, cast(ulong, v1)), in 3)), max(convert wrap default(uchar, cast(ulong, v1)), mul_hi(cast(long x3, compare(ulong, in 0 < in 0)), bit 61))))
global short m1 = in 2
barrier
gsize 2, 8 lsize 2 data edges 2
