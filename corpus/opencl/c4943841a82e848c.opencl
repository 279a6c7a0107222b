opencl 1
struct s0 = (int in 0)
local int m0 = in 0
loop upto in 3 as v0 {
  double v1 = fmax(const 1, highest)
  array uchar a0 = [popcount(in 3), cast(int, compare(ulong, cast(int, m0[call plain(shl(clz(local_size x), mul_hi(convert sat rtp(ulong, bitselect(cast(double, v1), in 2, cast(double, trunc(cast(int, s0.54))))), in 3)))]) <= cast(int, s0.15))), in 1, in 3, convert sat rtn(short, odd(cast(char x2, compare(char, shuffle(x2, mad_sat(const 0, in 2, in 0), or(in 0, mul_hi(popcount(in 3), cast(double, v1)))) != sub_sat(cast(int x2, compare(int, xor(cast(uint, v0), cast(short x2, compare(short, in 2 == in 1))) != cast(double, v1))), clz(cast(char, local_size z))))))), cast(int, s0.3)]
  uchar v2 = in 0
  char v3 = in 1
  function plain {
    int v4 = mad_sat(in 3, in 0, mul(cast(char, v3), in 1))
    ulong v5 = in 0
    char v6 = or(clz(not(in 3)), highest)
    uint x4 v7 = hadd(cast(uchar, v2), not(in 0))
    int v8 = call plain(convert sat rtn(ulong, in 0))
    char v9 = convert wrap rtn(ulong, in 1)
    short v00 = in 0
    atomic local umin in 0
  }
}
gsize 4 lsize 2 data edges 12
