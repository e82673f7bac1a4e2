// Four floats that behave like a number, so that a thread can take the shared kernels 16 bytes at a
// time. It is included by shared-kernels.cuh, after the functions of single numbers.

struct alignas(16) Quad {
  Quad() = default;
  LINNET_KERNEL explicit Quad(float value) : lanes{value, value, value, value} {}

  float lanes[4];
};

struct QuadMask {
  bool lanes[4];
};

template <typename Result = Quad, typename Lane>
LINNET_KERNEL Result FromLanes(Lane lane) {
  Result result;
  LINNET_UNROLL
  for (int i = 0; i < 4; ++i) result.lanes[i] = lane(i);
  return result;
}

#define LINNET_QUAD_OPERATOR(Result, symbol)                                         \
  LINNET_KERNEL Result operator symbol(Quad a, Quad b) {                             \
    return FromLanes<Result>([&](int i) { return a.lanes[i] symbol b.lanes[i]; });   \
  }                                                                                  \
  LINNET_KERNEL Result operator symbol(Quad a, float b) { return a symbol Quad(b); } \
  LINNET_KERNEL Result operator symbol(float a, Quad b) { return Quad(a) symbol b; }
LINNET_QUAD_OPERATOR(Quad, +)
LINNET_QUAD_OPERATOR(Quad, -)
LINNET_QUAD_OPERATOR(Quad, *)
LINNET_QUAD_OPERATOR(Quad, /)
LINNET_QUAD_OPERATOR(QuadMask, <)
LINNET_QUAD_OPERATOR(QuadMask, >)
#undef LINNET_QUAD_OPERATOR

#define LINNET_QUAD_FUNCTION(Function)                             \
  LINNET_KERNEL Quad Function(Quad x) {                            \
    return FromLanes([&](int i) { return Function(x.lanes[i]); }); \
  }
LINNET_QUAD_FUNCTION(Abs)
LINNET_QUAD_FUNCTION(Sqrt)
LINNET_QUAD_FUNCTION(Exp)
LINNET_QUAD_FUNCTION(Log)
LINNET_QUAD_FUNCTION(Erf)
LINNET_QUAD_FUNCTION(Tanh)
LINNET_QUAD_FUNCTION(Sigmoid)
#undef LINNET_QUAD_FUNCTION

LINNET_KERNEL Quad Select(QuadMask mask, Quad yes, Quad no) {
  return FromLanes([&](int i) { return mask.lanes[i] ? yes.lanes[i] : no.lanes[i]; });
}
LINNET_KERNEL Quad Max(Quad a, Quad b) { return Select(a > b, a, b); }

LINNET_KERNEL auto SumOfLanes(auto number) { return number; }
LINNET_KERNEL auto MaxOfLanes(auto number) { return number; }
LINNET_KERNEL float SumOfLanes(Quad x) {
  return (x.lanes[0] + x.lanes[1]) + (x.lanes[2] + x.lanes[3]);
}
LINNET_KERNEL float MaxOfLanes(Quad x) {
  return Max(Max(x.lanes[0], x.lanes[1]), Max(x.lanes[2], x.lanes[3]));
}
