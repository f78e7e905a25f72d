// Keeps activations channels-last between operators that prefer it, as convolutions do on a CPU,
// and on a GPU for 16-bit floats.
#pragma once

#include <deque>
#include <span>

#include "executor/plan/program.h"

namespace mxnet {

// A builder in front of a program. Each of its values stands for one of the program's in either
// layout, and a transpose is added only when the other layout is first asked for.
class ChannelsLastBuilder final : public Builder {
 public:
  // Unless `is_enabled`, every call goes to the program as it is.
  ChannelsLastBuilder(Program& program, bool is_enabled)
      : program_(program), is_enabled_(is_enabled) {}

  // From the program's values to this builder's, and back.
  Value Wrap(Value plain);
  Value Plain(Value value);

  const ArraySpec& SpecOf(int id) const override { return forms_[id].spec; }
  DeviceType processor() const override { return program_.processor(); }
  Values Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs) override;
  Values Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs,
               std::span<const ArraySpec> outputs);

 private:
  class Rewrite;

  struct Forms {
    ArraySpec spec;
    Value plain = {};
    Value channels_last = {};
    bool was_made_channels_last = false;
  };

  bool MayMoveChannels(std::span<const Value> inputs) const;
  Value Add(Forms forms);
  Value ChannelsLast(Value value);

  Program& program_;
  bool is_enabled_;
  std::deque<Forms> forms_;
};

}  // namespace mxnet
