opencl 1
local int m0 = in 0
array int a0 = [in 0]
int v0 = in 0
v0 = any(char x4, abs(bit 3))
v0 = 3
atomic local umax num_groups x
update a0[neg(abs(const 2))] max cast(int x2, shuffle(x4, cast(int, m0[cast(int, compare(long, lowest && 4))]), cast(char x2, compare(uchar, abs(xor(and(cast(char, neg(bitselect(45, cast(short x4, cast(char, convert wrap rtp(char, mad_hi(cast(char x2, shuffle(x4, add(compare(char, call plain(cast(int x4, compare(int, shuffle2(x3, in 0, call plain(0), in 1) >= mul_hi(12, cast(int, v0))))) <= rem(hadd(shr(add(call plain(shr(add_sat(cast(int x4, bits(cast(int x4, rhadd(2, sub(call plain(const 33), in 1))))), in 2), in 0)), in 3), in 1), in 3), in 0)), 4), cast(int, v0))), 2, not(in 2))))), cast(char x2, join(convert wrap default(uchar, convert wrap default(short, in 2)), cast(int, compare(int, add_sat(in 1, in 1) || popcount(in 0)))))))), 3), 54)) <= bit 0))))
gsize 4 lsize 4 data arange 2
