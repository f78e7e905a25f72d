package org.apache.mxnet

import java.nio.file.Path
import org.apache.mxnet.optimizer.*
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir

class OptimizerTest extends Checks:
  private val gradients = Seq(Seq(1f, -4f), Seq(-0.5f, 1f), Seq(3f, 0.2f))

  // Each step has a scope, which the states must outlive.
  private def stepped(updater: Updater, weight: NDArray, steps: Seq[Seq[Float]] = gradients) =
    for step <- steps do ResourceScope.using()(updater.update(0, vector(step*), weight))
    weight

  private def gives(optimizer: Optimizer, expected: Float*): Unit =
    holds(stepped(Optimizer.getUpdater(optimizer), vector(1, -2)), expected*)

  private def halved(optimizer: Optimizer) =
    optimizer.setRescaleGrad(0.5f)
    optimizer

  // The values of this test and the next are MXNet 1.9.1's.
  @Test def stepsWithTheDefaults(): Unit =
    gives(SGD(), 0.965f, -1.972f)
    gives(NAG(), 0.965f, -1.972f)
    gives(Adam(), 0.9980632f, -1.998199f)
    gives(AdaGrad(), 0.9851017f, -1.9929098f)
    gives(AdaDelta(), 0.9821238f, -1.994368f)
    gives(RMSProp(), 0.9953174f, -1.9978132f)

  @Test def stepsWithDecayRescalingAndClipping(): Unit =
    gives(halved(SGD(0.1f, wd = 0.1f, clipGradient = 1)), 0.846044f, -1.902088f)
    gives(halved(SGD(0.1f, 0.9f, wd = 0.1f, clipGradient = 1)), 0.758024f, -1.726048f)
    gives(halved(NAG(0.1f, 0.9f, wd = 0.1f, clipGradient = 1)), 0.6327808f, -1.6645615f)
    gives(halved(Adam(0.1f, wd = 0.1f, clipGradient = 1)), 0.7815908f, -1.8204991f)
    gives(AdaGrad(0.1f, 0.5f, wd = 0.1f, clipGradient = 1), 0.829276f, -1.8957708f)
    gives(AdaDelta(rescaleGradient = 0.5f, wd = 0.1f, clipGradient = 1), 0.7132175f, -1.457329f)
    gives(RMSProp(0.1f, 0.5f, wd = 0.1f, clipGradient = 1), 0.5047923f, -1.7620697f)
    val centered =
      RMSProp(0.1f, 0.5f, 0.9f, 0.5f, 0.1f, null, 1, centered = true, clipWeights = 1.5)
    gives(centered, 0.2695206f, -1.4017949f)
    refuses("centered")(RMSProp(gamma2 = 0.5f))

  @Test def aSchedulerStartsFromTheOptimizersRate(): Unit =
    gives(SGD(1f, lrScheduler = FactorScheduler(2, 0.5f)), -1f, 0.9f)
    val scheduler = FactorScheduler(10, 0.5f, stopFactorLR = 0.2f)
    scheduler.baseLR = 1
    same(Seq(0, 10, 11, 21, 31).map(scheduler(_)), Seq(1f, 1f, 0.5f, 0.25f, 0.2f))

  @Test def multipliersComeFromNamesSymbolsAndTheCaller(): Unit =
    val optimizer = SGD(0.1f, wd = 1)
    optimizer.setIdx2Name(Map(0 -> "a_weight", 1 -> "a_bias", 2 -> "fast_weight", 3 -> "b_bias"))
    optimizer.setSymbol(Symbol.Variable("fast_weight", lrMult = Some(2f)))
    optimizer.setWdMult(Map(Right("b_bias") -> 3f))
    val (updater, weights) = (Optimizer.getUpdater(optimizer), vector(1, 1, 1, 1))
    for index <- 0 to 3 do updater.update(index, vector(1), weights.slice(index))
    holds(weights, 0.8f, 0.9f, 0.6f, 0.6f)

  @Test def savedStatesGoOnAsIfUninterrupted(@TempDir folder: Path): Unit =
    val file = folder.resolve("adam.states").toString
    val (first, second) = (Optimizer.getUpdater(Adam()), Optimizer.getUpdater(Adam()))
    val weight = stepped(first, vector(1, -2), gradients.take(2))
    first.saveStates(file)
    ResourceScope.using()(second.loadStates(file))
    second.saveStates(file) // States that have not been used yet are saved too.
    second.loadStates(file)
    fails[MXNetError]("expected [(1), (1)]")(second.update(0, vector(1), vector(1)))
    holds(stepped(second, weight, gradients.drop(2)), 0.9980632f, -1.998199f)

    fails[MXNetError]("Adam, not of")(Optimizer.getUpdater(AdaDelta()).loadStates(file))
    NDArray.save(file, Map("arg:w" -> weight))
    fails[MXNetError]("no optimizer's state")(second.loadStates(file))

  @Test def aStoreRunsAnOptimizer(@TempDir folder: Path): Unit =
    val file = folder.resolve("store.states").toString
    val weight = vector(1, -2)
    for (step, number) <- gradients.zipWithIndex do
      val store = KVStore.create()
      fails[IllegalStateException]("setOptimizer")(store.saveOptimizerStates(file))
      store.init("weight", weight)
      ResourceScope.using()(store.setOptimizer(SGD(0.1f, 0.9f, wd = 0.1f, clipGradient = 1)))
      if number > 0 then store.loadOptimizerStates(file)
      store.push("weight", Array.fill(2)(vector(step*) / 4))
      store.pull("weight", weight)
      store.saveOptimizerStates(file)
    holds(weight, 0.758024f, -1.726048f)
