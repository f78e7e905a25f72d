// What a plan saves in memory and in steps. That its results are right is tested from Python.
#include "executor/plan/plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "executor/graph/symbol.h"
#include "executor/plan/arena_allocator.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

Symbol Apply(std::string_view op, std::vector<Symbol> inputs, AttrMap params = {}) {
  return Symbol::Apply(GetOp(op), {std::string(op), std::move(params), {}, std::move(inputs)});
}

Plan Compile(const Symbol& graph, const std::vector<Shape>& shapes, SmallVector<bool, 8> needs) {
  Specs specs;
  for (const Shape& shape : shapes) specs.push_back({shape, DType::kFloat32});
  needs.resize(shapes.size(), false);
  return Plan({graph.outputs(), TopologicalOrder(graph.outputs()), specs, needs, true, {}});
}

int64_t CountOf(const Plan::Run& run, std::string_view op) {
  return std::ranges::count(run.instructions, op, [](const Plan::Instruction& instruction) {
    return instruction.step.attrs->op().name;
  });
}

Symbol Chain(std::string_view op, int length) {
  Symbol graph = Symbol::Variable("x");
  for (int i = 0; i < length; ++i) graph = Apply(op, {graph});
  return graph;
}

TEST(Plan, AnElementwiseChainWorksInItsOutput) {
  const Plan plan = Compile(Chain("exp", 10), {{16, 16}}, {});
  EXPECT_EQ(plan.forward.arena_bytes, 0);
  EXPECT_EQ(plan.saved_bytes, 0);
}

TEST(Plan, AnyOtherChainTakesTurnsBetweenTwoBuffers) {
  EXPECT_EQ(Compile(Chain("transpose", 10), {{16, 16}}, {}).forward.arena_bytes, 2 * 1024);
}

TEST(Plan, KeepsOnlyWhatGradientRulesRead) {
  EXPECT_EQ(Compile(Chain("negative", 10), {{16, 16}}, {true}).saved_bytes, 0);
  EXPECT_EQ(Compile(Chain("exp", 10), {{16, 16}}, {true}).saved_bytes, 9 * 1024);
}

TEST(Plan, ViewsDoNotRun) {
  const Symbol graph = Apply("Flatten", {Apply("exp", {Chain("Flatten", 3)})});
  EXPECT_EQ(Compile(graph, {{2, 3, 4}}, {}).forward.instructions.size(), 1);
}

TEST(Plan, ComputesOnlyTheGradientsThatAreAskedFor) {
  const Symbol graph = Apply("dot", {Symbol::Variable("x"), Symbol::Variable("y")});
  const auto steps = [&](bool second) {
    return Compile(graph, {{4, 5}, {5, 6}}, {true, second}).backward->instructions.size();
  };
  EXPECT_EQ(2 * steps(false), steps(true));
}

TEST(Plan, ActivationsStayChannelsLastBetweenConvolutions) {
  Symbol graph = Symbol::Variable("x");
  std::vector<Shape> shapes = {{2, 8, 12, 12}};
  for (int layer = 0; layer < 4; ++layer) {
    graph = Apply("Convolution", {graph, Symbol::Variable(Text("weight", layer))},
                  {{"kernel", "(3, 3)"}, {"num_filter", "8"}, {"no_bias", "True"}});
    graph = Apply("relu", {graph});
    shapes.push_back({8, 8, 3, 3});
  }
  EXPECT_EQ(CountOf(Compile(graph, shapes, {}).forward, "transpose"), 2);
}

TEST(ArenaAllocator, LiveBlocksNeverOverlap) {
  std::mt19937 random(0);
  ArenaAllocator arena;
  std::vector<std::pair<int64_t, int64_t>> live;
  for (int step = 0; step < 2000; ++step) {
    if (live.size() > random() % 20) {
      std::swap(live[random() % live.size()], live.back());
      arena.Give(live.back().first, live.back().second);
      live.pop_back();
      continue;
    }
    const int64_t bytes = 1 + (random() % 1000);
    const int64_t offset = arena.Take(bytes);
    ASSERT_LE(offset + bytes, arena.size());
    for (const auto& [start, size] : live) {
      ASSERT_TRUE(offset + bytes <= start || start + size <= offset);
    }
    live.emplace_back(offset, bytes);
  }
  EXPECT_LT(arena.size(), 20 * 1024);
}

}  // namespace
}  // namespace mxnet
