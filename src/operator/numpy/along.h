// Pieces of the compositions that make and rearrange arrays. An axis here is in [0, rank).
#pragma once

#include "operator/numpy/parts.h"
#include "operator/shorthands.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy {

Value Raveled(Value value);
// With axes of size 1 where NumPy's atleast_1d, 2d or 3d puts them.
Value AtLeast(Value value, int rank);
Value Reversed(Value value, int axis);
// Leaves out the pieces that add nothing to the axis.
Value Joined(const Values& pieces, int axis);
// The position that `index` means on an axis of `size`. The last that is allowed is `highest`.
int64_t Position(int64_t index, int64_t size, int64_t highest);
// As int64, where those in [-size, 0) count from the end.
Value FromEnd(Value indices, int64_t size);

struct CountParams {
  int64_t num_args;

  static void Declare(Fields<CountParams>& fields) {
    fields.Required("num_args", &CountParams::num_args, "The number of arrays.");
  }
};

// The parameters of a Python slice of one axis, or of one position on it.
struct AxisPositions {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  std::optional<int64_t> step;
  std::optional<int64_t> int_ind;
  std::optional<int64_t> axis;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    using Self = AxisPositions;
    fields.Optional("start", &Self::start, "None", "Where the slice of positions starts.");
    fields.Optional("stop", &Self::stop, "None", "Where it stops.");
    fields.Optional("step", &Self::step, "None", "Its step, which every slice must give.");
    fields.Optional("int_ind", &Self::int_ind, "None", "One position, in place of a slice.");
    fields.Optional("axis", &Self::axis, "None", "The axis, or None to flatten the array.");
  }

  void Check() const {
    Require(step || (!start && !stop), "start and stop need a step");
    Require(!step || !int_ind, "got both a slice and int_ind; expected one of them");
  }

  bool are_given() const { return step || int_ind; }
  // The shape that the positions refer to, and its axis.
  std::pair<Shape, int> Subject(const Shape& input) const;
  Attrs SliceAttrs() const;
};

}  // namespace mxnet::numpy
