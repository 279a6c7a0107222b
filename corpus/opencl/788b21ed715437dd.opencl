opencl 1
array int a0 = [in 0]
int v0 = in 0
int x2 v1 = cast(int, v0)
uint x4 v2 = cast(int x2, v1)
local float m1 = select(compare(char, rotate(cast(float x2, cast(int x2, clamp(cast(char x2, compare(char, shr(15, clamp(call plain(cast(int x2, v1)), mad_hi(cast(int x2, v1), bit 4, highest), mul(cast(int x2, compare(float, cast(int x2, shr(mad_sat(in 3, in 3, in 2), shuffle(x2, in 2, in 3))) < join(hi(2), cast(float x2, shuffle(x8, in 2, in 1))))), cast(short, convert wrap rtp(ushort, in 1))))) != cast(uint x4, v2))), shuffle(x8, cast(int, local_id x), select(mask convert wrap default(float, in 1), add_sat(and(in 1, in 2), cast(int, a0[in 0])), cast(float x2, ceil(convert wrap default(char, in 0))))), not(compare(float, sub(cast(int x2, v1), shuffle(x2, in 1, in 1)) != shuffle(x3, cast(int x2, v1), and(in 1, in 3))))))), call plain(max(cast(char x2, shuffle(x2, mul(highest, in 1), call noinline(in 1))), cast(int x2, v1)))) != cast(char x2, shuffle(x4, clz(shuffle(x4, rem(cast(int, v0), not(in 1)), neg(minus 4))), rotate(cast(float x2, round(cast(int, v0))), join(cast(uchar x2, shuffle(x2, highest, hadd(in 2, in 1))), cast(uchar x2, shuffle(x2, not(in 2), mad_sat(in 2, in 2, highest)))))))), in 0, in 1)
gsize 4, 8, 2 lsize 4, 2 data arange 0
