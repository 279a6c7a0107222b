opencl 1
local int m0 = in 0
uint v1 = neg(abs_diff(shr(cast(float, fma(in 2, floor(cast(int, bitselect(in 3, not(convert wrap rtp(uchar, convert wrap rtp(uint, cast(uint x2, join(convert wrap default(uint, convert sat rte(long, div(in 2, cast(int, m0[cast(uint, in 3)])))), mul(convert wrap default(int, in 2), neg(neg(in 2)))))))), m0[bit 4]))), cast(float x2, shuffle2(x2, in 3, convert wrap default(uint, in 3), cast(int, every(int x8, in 1)))))), max(in 2, neg(minus 0))), in 3))
float v0 = select(compare(float, call plain(in 3) != cast(uint, v1)), convert sat rtp(char, cast(uchar x8, max(minus 2, in 0))), cast(int, rhadd(m0[select(compare(uint, abs(highest) < clz(in 2)), in 2, const 7)], bitselect(cast(int, or(cast(uint, in 1), in 1)), in 1, in 0))))
barrier
gsize 3, 18 lsize 3, 9 data small 0
