// Random programs of reads, writes and failures give the same results on both engines. The values
// are plain integers, so under ThreadSanitizer any ordering that the engine misses is also a race.
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <thread>
#include <vector>

#include "base/error.h"
#include "engine/engine.h"

namespace mxnet::engine {
namespace {

struct Cell : Var {
  uint64_t value = 0;
};

using Cells = std::vector<std::shared_ptr<Cell>>;

Cells MakeCells(int count) {
  Cells cells(count);
  for (auto& cell : cells) cell = std::make_shared<Cell>();
  return cells;
}

std::string Observe(Engine& engine, Cell& cell) {
  std::string seen;
  try {
    engine.RunAndWait([&] { seen = Text(cell.value, " at version ", cell.version()); },
                      {{&cell, Access::kRead}});
  } catch (const Error& error) {
    seen = error.what();
  }
  return seen;
}

Cost RandomCost(std::mt19937_64& random) {
  constexpr std::array<int64_t, 3> kWorks = {1, kInlineWork, kParallelWork};
  return {kWorks[random() % 3], static_cast<int64_t>(random() % 100),
          static_cast<int>(random() % 3)};
}

// Each written value depends on all that the operation read, in order.
void Mix(const Dependencies& operands, uint64_t hash) {
  for (const auto& [var, access] : operands) {
    if (access != Access::kOverwrite) hash = (hash * 1000003) ^ static_cast<Cell*>(var)->value;
  }
  for (const auto& [var, access] : operands) {
    if (access != Access::kRead) static_cast<Cell*>(var)->value = hash++;
  }
}

std::vector<std::string> RunProgram(Engine& engine, uint64_t seed, bool has_failures) {
  std::mt19937_64 random(seed);
  Cells cells = MakeCells(2 + static_cast<int>(random() % 10));
  std::vector<std::string> observations;
  for (uint64_t step = 0; step < 400; ++step) {
    const uint64_t choice = random() % 100;
    auto& chosen = cells[random() % cells.size()];
    if (choice < 5) {
      observations.push_back(Observe(engine, *chosen));
    } else if (choice < 8) {
      chosen = std::make_shared<Cell>();  // Queued work must keep the old one alive.
    } else {
      Dependencies operands;  // A cell may come more than once.
      for (uint64_t count = 1 + (random() % 4); count > 0; --count) {
        operands.push_back(
            {cells[random() % cells.size()].get(), static_cast<Access>(random() % 3)});
      }
      const bool fails = has_failures && choice < 10;
      const auto body = [=] {
        Require(!fails, "step ", step, " failed");
        Mix(operands, step);
      };
      engine.Push(body, operands, RandomCost(random));
    }
  }
  for (const auto& cell : cells) observations.push_back(Observe(engine, *cell));
  engine.Drain();
  return observations;
}

TEST(RandomPrograms, TheThreadedEngineAgreesWithTheNaive) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Limits limits = {1 + static_cast<int>(seed % 5), seed % 3 == 0 ? 4 : 256, 2000};
    const bool has_failures = seed % 2 == 1;
    ASSERT_EQ(RunProgram(*MakeThreadedEngine(limits), seed, has_failures),
              RunProgram(*MakeNaiveEngine(1), seed, has_failures))
        << "seed " << seed;
  }
}

TEST(RandomPrograms, ProgramsOnManyThreadsShareOneEngine) {
  const auto engine = MakeThreadedEngine({4, 32, 2000});
  std::vector<std::jthread> threads(8);
  for (uint64_t seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::jthread([&, seed] {
      EXPECT_EQ(RunProgram(*engine, seed, true), RunProgram(*MakeNaiveEngine(1), seed, true));
    });
  }
}

TEST(RandomPrograms, NoUpdateFromAnyThreadIsLost) {
  const auto engine = MakeThreadedEngine({4, 32, 2000});
  const Cells cells = MakeCells(3);
  std::vector<std::jthread> threads(8);
  for (uint64_t seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::jthread([&, seed] {
      std::mt19937_64 random(seed);
      for (int step = 0; step < 900; ++step) {
        Cell* const cell = cells[step % 3].get();
        engine->Push([cell] { ++cell->value; },
                     {{cell, Access::kUpdate}, {cells[random() % 3].get(), Access::kRead}},
                     RandomCost(random));
      }
    });
  }
  threads.clear();
  for (const auto& cell : cells) EXPECT_EQ(Observe(*engine, *cell), "2400 at version 2400");
}

}  // namespace
}  // namespace mxnet::engine
